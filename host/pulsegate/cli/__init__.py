"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import sys

import click

from pulsegate.cli import (
    batch,
    bench,
    board,
    cloud,
    data,
    demo,
    evaluate,
    gateway,
    people,
    rig,
    signals,
    train,
    watch,
)
from pulsegate.cli.common import BAD_INPUT, NO_SIGNAL, fail
from pulsegate.errors import Refused
from pulsegate_fw.signal.quality import UnusableSignal
from pulsegate_models.errors import BadInput


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except UnusableSignal as error:
            fail(NO_SIGNAL, str(error), reason=error.reason)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except (BadInput, OSError) as error:
            fail(
                BAD_INPUT,
                str(error),
                **({"code": error.code} if isinstance(error, Refused) else {}),
            )
        except KeyboardInterrupt:
            sys.exit(130)  # click's own 1 would read as a rejection


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pulsegate")
def main() -> None:
    """Recognise people by their heartbeat.

    Exit codes: 0 done or accepted, 1 rejected, 2 bad input, 3 no usable signal.
    """


for _command in (
    demo.demo,
    signals.inspect,
    people.enroll,
    people.verify,
    people.identify,
    people.people,
    people.undo,
    people.erase,
    batch.batch,
    board.board,
    gateway.gateway,
    watch.watch,
    cloud.cloud,
    rig.rig,
    data.data,
    train.train,
    evaluate.evaluate,
    bench.bench,
):
    main.add_command(_command)
