"""A name's address and the time of day. The stock calls can wait longer than the watchdog does.

Each is a generator, which yields while it waits and returns its result.
"""

import socket
from struct import unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

DNS_PORT = 53
NTP_PORT = 123

_MULTICAST_DNS = ("224.0.0.251", 5353)
_IPV4_ADDRESS = b"\x00\x01\x00\x01"  # a question's type and class
_NTP_AT_1970 = 2_208_988_800


def address_of(host: str, name_server: str) -> "Generator[None, None, str]":
    if host.replace(".", "").isdigit():
        return host
    name = b"".join(bytes((len(label),)) + label for label in host.encode().split(b"."))
    query = b"PG\x01\x00\x00\x01" + bytes(6) + name + b"\x00" + _IPV4_ADDRESS
    server = _MULTICAST_DNS if host.endswith(".local") else (name_server, DNS_PORT)
    answers = (yield from _ask(server, query))[len(query) :]
    # A record is a name, a type, a class, a lifetime, and its data's length.
    for at in range(len(answers) - 13):
        if answers[at : at + 4] == _IPV4_ADDRESS and answers[at + 8 : at + 10] == b"\x00\x04":
            return ".".join(str(byte) for byte in answers[at + 10 : at + 14])
    raise OSError(f"the name server knows no {host}")


def seconds_since_1970(server: str) -> "Generator[None, None, int]":
    answer = yield from _ask((server, NTP_PORT), b"\x1b" + bytes(47))
    if len(answer) < 48:
        raise OSError("the time server's answer is too short")
    return (unpack(">I", answer[40:44])[0] - _NTP_AT_1970) % (1 << 32)


def _ask(server: tuple[str, int], query: bytes) -> "Generator[None, None, bytes]":
    asker = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        asker.setblocking(False)
        asker.sendto(query, socket.getaddrinfo(*server)[0][-1])
        while not (answer := asker.read(512)):
            yield
        return answer
    finally:
        asker.close()
