"""Serves the page from a thread: over HTTP on loopback, and over HTTPS anywhere else."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from pulsegate.gateway.certificates import is_loopback, new_server
from pulsegate.gateway.service import Gateway
from pulsegate.home import create_private
from pulsegate.web.app import build_app
from pulsegate_models.errors import BadInput


@contextmanager
def serving(gateway: Gateway) -> Iterator[str]:
    """Yields the page's URL."""
    settings = gateway.config.web
    certificate = settings.certificate
    if not (certificate or is_loopback(settings.host)):
        certificate = _own_certificate(gateway.store.keys.folder / "web.pem", settings.host)
    config = uvicorn.Config(
        build_app(gateway),
        ssl_certfile=certificate,
        ssl_keyfile=settings.key if settings.certificate else None,
        log_config=None,
        access_log=False,  # a query may hold a name
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        limit_concurrency=200,
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        raise BadInput(f"web.certificate and web.key cannot be used: {error}") from error
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise BadInput(f"cannot serve on web.host and web.port: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    host = f"[{host}]" if ":" in host else host
    url = f"http{'s' * bool(certificate)}://{host}:{listener.getsockname()[1]}"
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


def _own_certificate(path: Path, host: str) -> Path:
    if not path.exists():
        identity = new_server([socket.gethostname(), "localhost", host])
        create_private(path, identity.certificate_pem + identity.key_pem)
    return path
