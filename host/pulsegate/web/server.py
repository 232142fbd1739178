"""Serves the page: over HTTP on loopback, and over HTTPS anywhere else."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pulsegate.certificates import is_loopback, new_server
from pulsegate.gateway.service import Gateway
from pulsegate.hosting import hosted
from pulsegate.private_files import create_private
from pulsegate.web.app import build_app


@contextmanager
def serving(gateway: Gateway) -> Iterator[str]:
    """Yields the page's URL."""
    settings = gateway.config.web
    certificate = settings.certificate
    if not (certificate or is_loopback(settings.host)):
        certificate = _own_certificate(gateway.store.keys.folder / "web.pem", settings.host)
    key = settings.key if settings.certificate else None
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    with hosted(build_app(gateway), settings.host, settings.port, certificate, key) as port:
        yield f"http{'s' * bool(certificate)}://{f'[{host}]' if ':' in host else host}:{port}"


def _own_certificate(path: Path, host: str) -> Path:
    if not path.exists():
        identity = new_server([socket.gethostname(), "localhost", host])
        create_private(path, identity.certificate_pem + identity.key_pem)
    return path
