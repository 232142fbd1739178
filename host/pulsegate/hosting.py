"""Serves a web application from a thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import uvicorn

from pulsegate_models.errors import BadInput


@contextmanager
def hosted(
    app: Any, host: str, port: int, certificate: Path | None, key: Path | None = None
) -> Iterator[int]:
    """Yields the port. The certificate's file may hold its key too."""
    config = uvicorn.Config(
        app,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        log_config=None,
        access_log=False,  # a path or a query may hold a name
        proxy_headers=False,
        server_header=False,
        lifespan="off",
        limit_concurrency=200,
    )
    try:
        config.load()
    except OSError as error:
        raise BadInput(
            f"the certificate {certificate} and its key cannot be used: {error}"
        ) from error
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise BadInput(f"cannot serve on {host}, port {port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server, port = uvicorn.Server(config), listener.getsockname()[1]
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield port
    finally:
        server.should_exit = server.force_exit = True  # or idle TLS clients would hold it up
        thread.join()
        listener.close()
