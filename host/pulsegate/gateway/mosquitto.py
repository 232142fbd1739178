"""Mosquitto's configuration: who may use which topics, or the whole of it."""

import base64
import getpass
import hashlib
import json
import os
import re
import secrets
from pathlib import Path

from pulsegate.certificates import new_authority, new_server
from pulsegate.config import Config
from pulsegate.gateway.topics import Topics
from pulsegate.private_files import create_private
from pulsegate_models.errors import BadInput

GATEWAY_USER = "pulsegate-gateway"

_HASH_ROUNDS = 1000  # the passwords are random, and each connection costs this many


def permissions(topics: Topics, config: Config) -> dict[str, list[tuple[str, str]]]:
    """By user: the access that it needs to each topic filter."""
    watching = [topics.event("+"), topics.status() + "/#"]
    discovery = config.home_assistant.prefix
    own_entities = f"{discovery}/binary_sensor/pulsegate_{topics.gateway_id}/#"
    home_assistant = [("readwrite", own_entities), ("read", f"{discovery}/status")]
    leases = [topics.lease("+", test) for test in (False, True)]
    return {
        GATEWAY_USER: [("readwrite", topics.everything), *home_assistant],
        "pulsegate-operator": [
            ("write", topics.request),
            *(("read", topic) for topic in (topics.response, topics.job("+"), *watching)),
        ],
        "pulsegate-board": [("write", topics.uplink("+")), ("read", topics.downlink("+"))],
        "pulsegate-reader": [
            *(
                ("read", topic)
                for topic in (*leases, *watching, topics.presence("+"), own_entities)
            ),
            ("readwrite", f"{discovery}/status"),
        ],
    }


def acl(topics: Topics, config: Config) -> str:
    return "\n".join(
        f"user {user}\n" + "".join(f"topic {access} {topic}\n" for access, topic in rules)
        for user, rules in permissions(topics, config).items()
    )


def write_configuration(
    folder: Path, host: str, port: int, bind: str, topics: Topics, config: Config
) -> None:
    """TLS only, with a user for each role. The authority's key is used once, and not kept."""
    if not all(re.fullmatch(r"[A-Za-z0-9.-]+", name) for name in (host, bind or host)):
        raise BadInput("a host is a name or an IPv4 address")
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty; choose another folder")
    folder, authority = folder.resolve(), new_authority()
    server = new_server([host, "localhost"], authority)
    passwords = {user: secrets.token_hex(16) for user in permissions(topics, config)}
    urls = {user: f"mqtts://{user}:{word}@{host}:{port}" for user, word in passwords.items()}
    files = {
        "ca.pem": authority.certificate_pem.decode(),
        "server.pem": server.certificate_pem.decode(),
        "server.key": server.key_pem.decode(),
        "passwords": "".join(f"{user}:{_hashed(word)}\n" for user, word in passwords.items()),
        "acl": acl(topics, config),
        "urls.txt": "".join(f"{url}\n" for url in urls.values()),
        "gateway.toml": (
            f"[broker]\nurl = {json.dumps(urls[GATEWAY_USER])}\n"
            f"ca = {json.dumps(str(folder / 'ca.pem'), ensure_ascii=False)}\n"
            f"prefix = {json.dumps(config.broker.prefix, ensure_ascii=False)}\n"
        ),
        "mosquitto.conf": f"""\
# Started as root, Mosquitto would become a user who cannot read these files.
user {getpass.getuser()}
listener {port} {bind}
certfile {folder / "server.pem"}
keyfile {folder / "server.key"}
allow_anonymous false
password_file {folder / "passwords"}
acl_file {folder / "acl"}
set_tcp_nodelay true
max_packet_size 262144
""",
    }
    for name, text in files.items():
        create_private(folder / name, text.encode())


def _hashed(password: str) -> str:
    salt = os.urandom(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ROUNDS)
    return (
        f"$7${_HASH_ROUNDS}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"
    )
