import random

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from hypothesis import given
from hypothesis import strategies as st

import jobs
from pulsegate_fw.link import frames
from pulsegate_fw.link.crypto import BadFrame


def handshake(key=b"k" * 32, test=False, call=b"c" * 16, device=b"d" * 8, nonce=b"n" * 8):
    return frames.Handshake(key, test, call, device, nonce)


def test_ccm_and_hkdf_equal_the_cryptography_library(execute):
    rng = random.Random(0)
    cases = [
        [rng.randbytes(size) for size in (16, 13, rng.randint(1, 14), length)]
        for length in [*range(50), 3000]
    ]
    expected = [
        [
            AESCCM(key).encrypt(nonce, message, header).hex(),
            message.hex(),
            HKDF(SHA256(), 32, nonce, message).derive(key).hex(),
        ]
        for key, nonce, header, message in cases
    ]
    assert execute(jobs.seal, [[part.hex() for part in case] for case in cases]) == expected


def test_a_frame_opens_once_and_in_order():
    board, gateway = handshake().board_channel(), handshake().gateway_channel()
    first, second, third = (board.seal(word) for word in (b"one", b"two", b"three"))
    assert [gateway.open(first), gateway.open(third)] == [b"one", b"three"]
    for stale in (first, second, third):
        with pytest.raises(BadFrame, match="replayed"):
            gateway.open(stale)


def test_every_changed_bit_and_every_cut_is_refused():
    frame = handshake().board_channel().seal(b"opened")
    gateway = handshake().gateway_channel()
    flipped = [(int.from_bytes(frame) ^ 1 << i).to_bytes(len(frame)) for i in range(8 * len(frame))]
    for damaged in flipped + [frame[:length] for length in range(len(frame))]:
        with pytest.raises(BadFrame):
            gateway.open(damaged)
    assert gateway.open(frame) == b"opened"


@pytest.mark.parametrize(
    "sender",
    [
        pytest.param(handshake().gateway_channel(), id="reflected"),
        pytest.param(handshake(key=b"x" * 32).board_channel(), id="other key"),
        pytest.param(handshake(test=True).board_channel(), id="test board"),
        pytest.param(handshake(call=b"x" * 16).board_channel(), id="earlier call"),
        pytest.param(handshake(device=b"x" * 8).board_channel(), id="other device"),
        pytest.param(handshake(nonce=b"x" * 8).board_channel(), id="earlier boot"),
    ],
)
def test_frames_of_any_other_channel_are_refused(sender):
    with pytest.raises(BadFrame):
        handshake().gateway_channel().open(sender.seal(b"opened"))


def test_a_channel_is_replaced_only_once_its_successor_is_used():
    old, new = handshake(), handshake(nonce=b"2" * 8)
    old_gateway = old.gateway_channel()
    channels = frames.Channels()
    channels.live, channels.offered = old.board_channel(), new.board_channel()
    assert channels.open(old_gateway.seal(b"still live")) == b"still live"
    assert channels.open(new.gateway_channel().seal(b"takes over")) == b"takes over"
    with pytest.raises(BadFrame):
        channels.open(old_gateway.seal(b"too late"))


@given(noise=st.binary(max_size=50), frame=st.binary(max_size=200))
def test_a_frame_is_found_after_noise_and_holds_no_control_byte(noise, frame):
    line = frames.to_line(frame)
    assert line[:-1].decode().isprintable()
    assert frames.from_line(noise + line) == frame
