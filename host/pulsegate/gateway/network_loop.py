"""The thread that drives a paho client, and connects it again.

paho's own makes eight system calls for each message and its answer. This takes messages in bursts.
"""

import select
import socket
import ssl
import threading
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client

_BURST = 32
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 4
_CORK = getattr(socket, "TCP_CORK", None)  # Linux's: holds small writes back, to go as one


class NetworkLoop:
    def __init__(self, client: Client) -> None:
        self.has_read = False  # set by the client's callback
        self._client = client
        self._stopping = threading.Event()
        self._bell, self._button = socket.socketpair()
        self._button.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        client.on_socket_register_write = lambda *_: None  # so that only this thread writes

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """There is something to write."""
        if threading.current_thread() is not self._thread:
            with suppress(OSError):
                self._button.send(b".")

    def stop(self) -> None:
        """Sends what is waiting, and says goodbye."""
        self._stopping.set()
        self.wake()
        if self._thread.ident:
            self._thread.join()
        self._bell.close()
        self._button.close()

    def _run(self) -> None:
        client, pause_s = self._client, _FIRST_PAUSE_S
        while not self._stopping.is_set():
            if connection := client.socket():
                self._exchange(connection)
                pause_s = _FIRST_PAUSE_S if client.is_connected() else pause_s
            elif not self._stopping.wait(pause_s):
                pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
                with suppress(OSError):
                    client.reconnect()
        client.disconnect()
        client.loop_write()

    def _exchange(self, connection: Any) -> None:
        client = self._client
        is_buffered = isinstance(connection, ssl.SSLSocket) and connection.pending()
        writing = [connection] if client.want_write() else []
        ready = select.select([connection, self._bell], writing, [], 0 if is_buffered else 1)[0]
        if self._bell in ready:
            self._bell.recv(4096)
        for _ in range(_BURST):
            self.has_read = False
            client.loop_read()
            if not self.has_read:
                break
        if client.want_write():
            _cork(connection, True)
            client.loop_write()
            _cork(connection, False)
        client.loop_misc()


def _cork(connection: socket.socket, on: bool) -> None:
    with suppress(OSError):  # it may just have closed
        if _CORK:
            connection.setsockopt(socket.IPPROTO_TCP, _CORK, on)
