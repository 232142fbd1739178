import queue
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from pulsegate import BadInput
from pulsegate.gateway.mqtt import BrokerAddress, Connection
from pulsegate.gateway.own_broker import own_broker
from pulsegate.loopback import free_port


def connect(url, on_message=print):
    return Connection(BrokerAddress.of(url)).open(["a"], on_message)


def test_the_own_broker_wants_its_password_and_keeps_its_url(tmp_path):
    heard = queue.SimpleQueue()
    with own_broker(tmp_path / "url") as url:
        with closing(connect(url, lambda _, payload: heard.put(payload))) as client:
            client.publish("a", "hello")
            assert heard.get(timeout=5) == b"hello"
        port = urlsplit(url).port
        for stranger in (f"mqtt://127.0.0.1:{port}", f"mqtt://pulsegate:guess@127.0.0.1:{port}"):
            with pytest.raises(BadInput, match=r"refused|did not answer"):
                connect(stranger)
        with socket.socket() as probe:  # a broker on all interfaces would answer here too
            assert probe.connect_ex(("127.0.0.2", port)) != 0
        with pytest.raises(BadInput, match="cannot start a broker"), own_broker(tmp_path / "url"):
            pass
    with own_broker(tmp_path / "url") as again:
        assert again == url


@pytest.mark.parametrize("url", ["localhost", "http://localhost", "mqtt://", "mqtt://localhost:x"])
def test_a_malformed_url_is_explained(url):
    with pytest.raises(BadInput, match="a broker's URL is"):
        connect(url)


def test_an_absent_broker_is_named_without_its_password():
    with pytest.raises(BadInput, match=r"cannot reach a broker at 127\.0\.0\.1") as error:
        connect(f"mqtt://me:secret@127.0.0.1:{free_port()}")
    assert "secret" not in str(error.value)
