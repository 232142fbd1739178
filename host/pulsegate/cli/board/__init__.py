"""Setting up and looking after a board over USB."""

import click

from pulsegate.cli.board import installing, joining, people, signals, simulate


@click.group()
def board() -> None:
    """Set up and look after a board on USB. Start with `setup`."""


for _command in (
    installing.setup,
    installing.update,
    joining.join,
    installing.maintain,
    installing.wipe,
    people.status,
    people.enroll,
    people.extend,
    people.confirm,
    people.undo,
    people.erase,
    people.pin,
    signals.check,
    signals.trace,
    signals.record,
    simulate.simulate,
):
    board.add_command(_command)
