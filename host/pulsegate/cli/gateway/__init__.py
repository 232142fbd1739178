"""Running a gateway, and operating one."""

from contextlib import ExitStack

import click

from pulsegate.cli.common import catch_stop_signals, open_store
from pulsegate.cli.gateway import brokers, operating, upkeep
from pulsegate.cli.gateway.common import broker_option, configuration


@click.group(invoke_without_command=True)
@click.option("--port", "ports", multiple=True, help="A board's serial port. May be repeated.")
@click.option("--model", "models", multiple=True, help="A model of your own that boards may run.")
@broker_option
@click.pass_context
def gateway(context: click.Context, ports: tuple[str, ...], models: tuple[str, ...]) -> None:
    """Run the gateway until it is interrupted, as gateway.toml in PULSEGATE_HOME says."""
    if context.invoked_subcommand:
        return
    from pulsegate.gateway.broker import OWN_BROKER_FILE, broker_to_serve_on
    from pulsegate.gateway.logs import start_logging
    from pulsegate.gateway.roster import exercise_kernels
    from pulsegate.gateway.service import Gateway
    from pulsegate_models.runtime.viper import compile_in_background

    config = configuration()
    config.ports, config.models = [*config.ports, *ports], [*config.models, *models]
    start_logging(config.log)
    wait = catch_stop_signals()
    store = open_store()
    with ExitStack() as stack:
        broker = stack.enter_context(broker_to_serve_on(config.broker))
        if not config.broker.url:
            click.echo(
                f"Started a broker on loopback; its URL is in {store.folder / OWN_BROKER_FILE}"
            )
        running = stack.enter_context(Gateway(store, broker, config))
        if config.web.enabled:
            from pulsegate.web.server import serving

            click.echo(f"The web page is at {stack.enter_context(serving(running))}")
        compile_in_background(exercise_kernels)
        click.echo(f"Serving {running.topics.everything}")
        wait()


for _module in (operating, brokers, upkeep):
    for _command in vars(_module).values():
        if isinstance(_command, click.Command):
            gateway.add_command(_command)
