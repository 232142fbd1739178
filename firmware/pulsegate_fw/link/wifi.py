"""Lines over Wi-Fi and MQTT. One supervisor connects, and connects again, without ever waiting."""

import errno
import select
import socket
import time
from binascii import a2b_base64

import network
from micropython import const

from pulsegate_fw.link import lookups, mqtt
from pulsegate_fw.link.orders import CONNECTED, CONNECTING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_CONNECTING_MS = const(20_000)
_KNOCK_MS = const(7000)  # of silence from the gateway
_PING_MS = const(10_000)
_SILENCE_MS = const(25_000)  # from the broker
_FIRST_PAUSE_MS = const(1000)
_LONGEST_PAUSE_MS = const(16_000)


class WifiPort:
    """`settings` is the `network` record that `pulsegate board join` writes."""

    def __init__(self, settings: "dict[str, Any]", device_id: str) -> None:
        self.state = CONNECTING  # or CONNECTED, or why the last connection ended
        self._settings = settings
        self._name = f"pulsegate-{device_id}"
        self._wlan = network.WLAN(network.STA_IF)
        self._wlan.active(True)  # a Pico W takes a second over this, so it comes before sampling
        self._client: mqtt.Client | None = None
        self._line: bytes | None = None
        self._pause_ms = _FIRST_PAUSE_MS
        self._clock_is_suspect = False
        self._deadline = time.ticks_add(time.ticks_ms(), _CONNECTING_MS)
        self._connection: "Any" = self._connect_and_serve()
        if settings["ca"]:
            _advance_clock(settings["joined_at"])

    def read_line(self) -> bytes | None:
        overdue = time.ticks_diff(time.ticks_ms(), self._deadline) >= 0
        if self._connection:
            try:
                if overdue:
                    raise OSError("no answer")
                next(self._connection)
            except (OSError, ValueError, MemoryError) as error:  # TLS raises all three
                self._give_up(error)
        elif overdue:
            self._connection = self._connect_and_serve()
            self._allow(_CONNECTING_MS)
        line, self._line = self._line, None
        return line

    def write_line(self, line: bytes) -> None:
        if self._client and self._client.subscribed:
            self._client.publish(self._settings["up"], line)

    def _connect_and_serve(self) -> "Iterator[None]":
        settings, wlan = self._settings, self._wlan
        if not wlan.isconnected():
            wlan.disconnect()  # an ESP32 that is still trying refuses to start again
            wlan.connect(settings["ssid"], settings["key"])
            while not wlan.isconnected():
                yield
        name_server = wlan.ifconfig()[3]
        if self._clock_is_suspect:
            self._clock_is_suspect = False  # so a network with no time server still gets a turn
            server = yield from lookups.address_of(settings["time_server"], name_server)
            _set_clock(max((yield from lookups.seconds_since_1970(server)), settings["joined_at"]))
        address = yield from lookups.address_of(settings["host"], name_server)
        stream: "Any" = socket.socket()
        try:
            yield from _reach(stream, socket.getaddrinfo(address, settings["port"])[0][-1])
            if settings["ca"]:
                self._clock_is_suspect = True  # until the certificate's dates are accepted
                stream = _secured(stream, settings["host"], settings["ca"])
            user, password = settings["user"], settings["password"]
            self._client = mqtt.Client(stream, self._name, user, password, settings["down"])
            yield from self._serve(self._client)
        finally:
            self._client = None
            stream.close()

    def _serve(self, client: mqtt.Client) -> "Iterator[None]":
        while not client.subscribed:
            client.poll()
            self._clock_is_suspect &= not client.packets
            yield
        self.state, self._pause_ms = CONNECTED, _FIRST_PAUSE_MS
        knock_at = ping_at = time.ticks_ms()
        packets = 0
        while True:
            self._line, now = client.poll(), time.ticks_ms()
            if client.packets != packets:
                packets = client.packets
                self._allow(_SILENCE_MS)
            if self._line or time.ticks_diff(now, knock_at) >= 0:
                knock_at = time.ticks_add(now, _KNOCK_MS)
                if not self._line:
                    self.write_line(b"")  # asks the gateway to call
            if time.ticks_diff(now, ping_at) >= 0:
                ping_at = time.ticks_add(now, _PING_MS)
                client.ping()
            yield

    def _give_up(self, error: Exception) -> None:
        joined = self._wlan.isconnected()
        self.state = str(error).strip() if joined else f"cannot join {self._settings['ssid']}"
        self._connection.close()
        self._connection = None
        self._allow(self._pause_ms)
        self._pause_ms = min(2 * self._pause_ms, _LONGEST_PAUSE_MS)

    def _allow(self, duration_ms: int) -> None:
        self._deadline = time.ticks_add(time.ticks_ms(), duration_ms)


def _reach(stream: "Any", address: "Any") -> "Iterator[None]":
    stream.setblocking(False)
    try:
        stream.connect(address)
    except OSError as error:
        if error.errno != errno.EINPROGRESS:
            raise
    connected = select.poll()
    connected.register(stream, select.POLLOUT)
    while not connected.poll(0):
        yield


def _secured(stream: "Any", host: str, authority: str) -> "Any":
    """The handshake then proceeds with each read and write."""
    import tls

    context: "Any" = tls.SSLContext(tls.PROTOCOL_TLS_CLIENT)
    context.verify_mode = tls.CERT_REQUIRED
    context.load_verify_locations(a2b_base64(authority))
    return context.wrap_socket(stream, server_hostname=host, do_handshake_on_connect=False)


def _advance_clock(since_1970: int) -> None:
    """A board boots years in the past, when no certificate was valid yet."""
    if time.time() + _epoch() < since_1970:
        _set_clock(since_1970)


def _set_clock(since_1970: int) -> None:
    from machine import RTC

    year, month, day, hour, minute, second, weekday = time.gmtime(since_1970 - _epoch())[:7]
    RTC().datetime((year, month, day, weekday, hour, minute, second, 0))


def _epoch() -> int:
    return 946_684_800 if time.gmtime(0)[0] == 2000 else 0
