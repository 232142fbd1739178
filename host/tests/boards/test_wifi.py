"""An ESP32 on Wi-Fi, whose radio costs it samples, with Mosquitto and a gateway."""

import datetime
import getpass
import socket
import struct
import threading
import time
from contextlib import ExitStack, closing

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from listener import Listener
from pulsegate.board.joining import Network
from pulsegate.board.remote import Remote
from pulsegate.board.wire import Wire
from pulsegate.config import Config
from pulsegate.gateway.api import Enroll
from pulsegate.gateway.mqtt import BrokerAddress
from pulsegate.gateway.service import Gateway
from pulsegate.gateway.topics import Topics
from pulsegate.loopback import free_port
from pulsegate_fw.flash import Flash
from pulsegate_models.synthetic import synthetic_wearer

WIFI = ["home", "a key"]
MAIN = """
from pulsegate_fw.link import lookups
lookups.DNS_PORT = lookups.NTP_PORT = {port}
from pulsegate_fw.settings import configured_gate
configured_gate(watchdog=True).run()
"""


@pytest.fixture
def lookups():
    """The port of a name and time server, for which every name but one is loopback."""

    def serve():
        while (asked := server.recvfrom(512))[0]:
            query, asker = asked
            record = b"\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x3c\x00\x04\x7f\x00\x00\x01"
            in_2030 = bytes(40) + struct.pack(">II", 4_110_000_000, 0)
            known = b"nowhere" not in query
            server.sendto(in_2030 if query[0] == 0x1B else query + record * known, asker)

    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=serve)
        thread.start()
        yield server.getsockname()[1]
        server.sendto(b"", server.getsockname())
        thread.join()


def write_certificate(path, host):
    """Self-signed, and so its own authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={host}"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False)
    certificate = builder.add_extension(x509.BasicConstraints(True, None), True).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.with_suffix(".key").write_bytes(private)
    return path


class Home:
    def __init__(self, stack, store, model, broker, boot, tmp_path, lookups):
        self.stack, self.store, self.model, self.broker = stack, store, model, broker
        self._boot, self._tmp_path, self._lookups = boot, tmp_path, lookups
        self.device = store.devices.add(test=True)
        store.people.add("ann", model.enroll(synthetic_wearer(1, 30, take=3)), self.device.id)

    def start(self, url, authority=None, key=WIFI[1], also_on_usb=False):
        network = Network(WIFI[0], key, BrokerAddress.of(url, authority), "time.test")
        folder = self._tmp_path / "flash/pulsegate"
        folder.mkdir(parents=True)
        record = network.record(Topics(self.store.gateway_id), self.device.id)
        Flash(str(folder)).write("network", record)
        main = MAIN.format(port=self._lookups)
        self.board = self._boot(device=self.device, main=main, preset="esp32", wifi=WIFI)
        self.listener = self.stack.enter_context(Listener(self.store, self.broker.address))
        self.operator = self.listener.operator
        self.gateway = self.stack.enter_context(ExitStack())
        ports = [self.board.port] * also_on_usb
        self.gateway.enter_context(Gateway(self.store, self.broker.address, Config(ports=ports)))
        self.wearing = self.stack.enter_context(ExitStack())
        self.wearing.enter_context(self.board.wearing(synthetic_wearer(1, 600), speed=8))

    def until(self, wanted):
        """The events up to the next of that kind, or up to the next lease."""
        self.listener.heard.clear()
        self.listener.until(wanted)
        return [one.what for one in self.listener.heard if one.what not in ("link", "status")]

    def ask_over_usb(self, is_settled):
        with closing(Wire(self.board.port)) as wire:
            remote = Remote(wire, self.store.devices.find)
            deadline = time.monotonic() + 30
            for heard in remote.follow():
                if heard["kind"] == "done" and is_settled(heard):
                    return heard
                assert time.monotonic() < deadline, heard


@pytest.fixture
def home_network(store, model, mosquitto, boot, tmp_path, lookups):
    with ExitStack() as stack:
        yield Home(stack, store, model, mosquitto, boot, tmp_path, lookups)


@pytest.fixture
def tls_port(mosquitto, tmp_path):
    port, certificate = free_port(), write_certificate(tmp_path / "broker.pem", "broker.test")
    (tmp_path / "mosquitto.conf").write_text(
        f"user {getpass.getuser()}\nallow_anonymous true\nlistener {port} 127.0.0.1\n"
        f"certfile {certificate}\nkeyfile {certificate.with_suffix('.key')}\n"
        f"listener {mosquitto.port} 127.0.0.1\n"
    )
    mosquitto.stop()
    mosquitto.options = ["-c", tmp_path / "mosquitto.conf"]
    mosquitto.start()
    return port


def test_the_owner_opens_and_is_held_while_the_board_reports_and_reconnects(home_network):
    home = home_network
    home.start(home.broker.url)
    home.until("test-lease")

    home.broker.stop()
    home.broker.start()
    assert "ended" not in home.until("test-lease") + home.until("test-lease")

    home.board.change(wifi=None)
    home.until("offline")
    home.wearing.close()
    home.board.take_off(30)
    home.board.wear(synthetic_wearer(1, 20, take=1))
    assert home.board.output_is_high  # with no gateway, and while it tries to join
    home.board.take_off()
    home.board.change(wifi=WIFI)
    with home.board.wearing(None, speed=8):
        assert home.until("online") == ["online"]  # and none of its decisions meanwhile
    with home.board.wearing(synthetic_wearer(1, 60, take=2), speed=8):
        assert home.until("test-lease")[-2:] == ["opened", "test-lease"]
        assert home.ask_over_usb(bool)["lost_samples"] > 0
    assert home.board.receipt["resets"] == 0


def test_enrolling_over_verified_tls(tls_port, home_network, tmp_path):
    home = home_network
    home.store.people.erase("ann")
    home.start(f"mqtts://someone:secret@broker.test:{tls_port}", tmp_path / "broker.pem")
    home.until("online")
    home.operator.call(Enroll(person="bo", device=home.device.id))
    home.until("enrolled")
    home.until("test-lease")
    assert home.board.receipt["date"][0] == datetime.datetime.now(datetime.UTC).year


@pytest.mark.parametrize(
    ("host", "trusted"), [("broker.test", "other.pem"), ("other.test", "broker.pem")]
)
def test_a_wrong_certificate_is_refused_and_the_date_checked(
    tls_port, home_network, tmp_path, host, trusted
):
    write_certificate(tmp_path / "other.pem", "broker.test")
    home_network.start(f"mqtts://{host}:{tls_port}", tmp_path / trusted)
    board = home_network.board
    state = home_network.ask_over_usb(lambda _: board.receipt["date"][0] == 2030)["network"]
    assert "certificate" in state.lower()


@pytest.mark.parametrize(
    ("host", "key", "complaint"),
    [
        ("127.0.0.1", "wrong", "cannot join home"),
        ("nowhere.test", WIFI[1], "knows no nowhere.test"),
    ],
)
def test_a_board_says_why_it_is_not_connected(home_network, host, key, complaint):
    home_network.start(f"mqtt://{host}:{home_network.broker.port}", key=key)
    heard = home_network.ask_over_usb(lambda heard: heard["network"] != "connecting")
    assert complaint in heard["network"]


def test_a_board_on_both_usb_and_wifi_reports_once(home_network):
    home_network.start(home_network.broker.url, also_on_usb=True)
    home_network.until("test-lease")
    for _ in range(2):
        assert home_network.until("test-lease") == ["test-lease"]
