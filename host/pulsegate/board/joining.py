"""Handing a stand-alone board, and the people on it, to this computer's gateway."""

import base64
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from pulsegate.board import image
from pulsegate.board.install import put
from pulsegate.board.repl import Repl
from pulsegate.certificates import is_loopback
from pulsegate.gateway.mqtt import BrokerAddress
from pulsegate.gateway.topics import Topics
from pulsegate.store import Store
from pulsegate.store.devices import Device
from pulsegate.store.names import checked_name
from pulsegate_fw.signal.summary import looks_from_text
from pulsegate_models.errors import BadInput
from pulsegate_models.model import Template


@dataclass(frozen=True)
class Network:
    ssid: str
    key: str = field(repr=False)
    broker: BrokerAddress
    time_server: str

    def record(self, topics: Topics, device_id: str) -> dict[str, Any]:
        """What `pulsegate_fw.link.wifi` reads."""
        broker = self.broker
        if broker.tls and not broker.authority:
            raise BadInput("mqtts:// needs --ca, since a board knows no authority of its own")
        return {
            "ssid": self.ssid,
            "key": self.key,
            "host": broker.host,
            "port": broker.port,
            "user": broker.user,
            "password": broker.password,
            "ca": _certificate(broker.authority) if broker.authority else "",
            "time_server": self.time_server,
            "joined_at": int(time.time()),
            "up": topics.uplink(device_id),
            "down": topics.downlink(device_id),
        }


def device_of(repl: Repl, store: Store) -> Device | None:
    """The board's device, if this computer holds its key."""
    record = repl.record("device")
    device = store.devices.find(record.get("id", ""))
    return device if device and device.key.hex() == record["key"] else None


def join(
    repl: Repl, store: Store, topics: Topics, network: Network | None, names: Mapping[str, str]
) -> tuple[Device, list[str]]:
    """Returns the device, and who came with it. `names` says what to call them on the gateway."""
    device = device_of(repl, store)
    if device is None:
        raise BadInput("this computer has no key for the board; run `pulsegate board setup` first")
    records = {"device": device.flash_record()}
    if network:
        _require_reachable(repl, network.broker)
        records["network"] = network.record(topics, device.id)
    arrivals = _arrivals(repl, store, device, names)
    for name, template in arrivals.items():
        store.people.add(name, template, device.id)
    put(repl, image.records(**records), [] if network else [image.record_path("network")])
    return device, list(arrivals)


def _arrivals(
    repl: Repl, store: Store, device: Device, names: Mapping[str, str]
) -> dict[str, Template]:
    stand_alone = "stand_alone" in repl.record("device")
    on_board = repl.record("people").get("people", {}) if stand_alone else {}
    if unknown := names.keys() - on_board.keys():
        raise BadInput(f"{', '.join(sorted(unknown))} is not enrolled on this board alone")
    here = store.people.on_device(device.id)
    arrivals: dict[str, Template] = {}
    for old_name, entry in on_board.items():
        name = checked_name(names.get(old_name, old_name))
        sittings = [
            looks_from_text(repl.record(f"sitting-{sitting}")["looks"])
            for sitting in entry["sittings"]
        ]
        if any(person.template.sittings == sittings for person in here.values()):
            continue  # an earlier try got this far
        if name in arrivals or name in store.people:
            raise BadInput(f"the gateway already knows a {name}; give --rename {old_name}=NAME")
        arrivals[name] = Template(sittings)
    return arrivals


def _require_reachable(repl: Repl, broker: BrokerAddress) -> None:
    try:
        repl.run("import network; network.WLAN")
    except BadInput:
        raise BadInput("this board has no Wi-Fi; leave out --wifi, and keep it on USB") from None
    if is_loopback(broker.host) and not repl.identity().simulated:
        raise BadInput(f"a board cannot reach {broker.host}; give the broker's address on the LAN")


def _certificate(path: Path) -> str:
    content = path.read_bytes()
    try:
        is_pem = b"-----BEGIN" in content
        load = x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate
        return base64.b64encode(load(content).public_bytes(Encoding.DER)).decode()
    except ValueError:
        raise BadInput(f"{path} holds no certificate") from None
