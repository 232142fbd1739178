"""The broker that a gateway starts when it is given none: on loopback, with a password."""

import asyncio
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from amqtt.broker import Broker
from amqtt.errors import BrokerError
from amqtt.plugins.base import BaseAuthPlugin
from amqtt.session import Session

from pulsegate.loopback import LOOPBACK, free_port
from pulsegate.private_files import create_private
from pulsegate_models.errors import BadInput


class PasswordCheck(BaseAuthPlugin):
    @dataclass
    class Config:
        password: str = ""

    async def authenticate(self, *, session: Session) -> bool:
        expected: str = self._get_config_option("password")
        return secrets.compare_digest((session.password or "").encode(), expected.encode())


@contextmanager
def own_broker(url_file: Path) -> Iterator[str]:
    """Run a broker in a thread, and yield its URL. The file keeps that the same from run to run."""
    if not url_file.exists():
        new_url = f"mqtt://pulsegate:{secrets.token_hex(16)}@{LOOPBACK}:{free_port()}"
        create_private(url_file, new_url.encode())
    url = url_file.read_text().strip()
    port, password = urlsplit(url).port, urlsplit(url).password
    if not (port and password):
        raise BadInput(f"{url_file} needs a port and a password; delete it to get new ones")
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {f"{__name__}.PasswordCheck": {"password": password}},
    }
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()

    async def start() -> Broker:
        broker = Broker(config)
        await broker.start()
        return broker

    try:
        try:
            broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
        except BrokerError as error:
            raise BadInput(f"cannot start a broker on port {port}: {error.__cause__}") from error
        try:
            yield url
        finally:
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
