"""The `tflite-micro` wheel: the reference for our engine, and a simulated board's `microlite`."""

import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import numpy as np

from pulsegate_models.errors import BadInput


def interpreter_class() -> Any:
    try:
        return import_module("tflite_micro.python.tflite_micro.runtime").Interpreter
    except ModuleNotFoundError:
        raise BadInput(
            "this needs TFLite Micro, for Linux on x86-64: pip install --pre tflite-micro"
        ) from None


def invoke(interpreter: Any, values: bytes) -> bytes:
    """LSTM state carries over from the last call, as it does in `microlite`."""
    shape = interpreter.get_input_details(0)["shape"]
    interpreter.set_input(np.frombuffer(values, np.int8).reshape(shape), 0)
    interpreter.invoke()
    return bytes(interpreter.get_output(0).tobytes())


@contextmanager
def microlite_server() -> Iterator[tuple[int, int]]:
    """Yields the descriptors through which onboard/microlite.py sends requests and gets replies."""
    load = interpreter_class().from_bytes
    (requests, to_server), (from_server, replies) = os.pipe(), os.pipe()

    def serve() -> None:
        with open(requests, "rb") as incoming, open(replies, "wb", 0) as outgoing:
            interpreters = {}
            while header := incoming.read(12):
                number, size, arena = struct.unpack("<III", header)
                content, reply = incoming.read(size), b""
                if arena:
                    with suppress(RuntimeError):  # the empty reply says that the model did not fit
                        interpreters[number] = loaded = load(content, arena_size=arena)
                        reply = bytes(int(np.prod(loaded.get_input_details(0)["shape"])))
                else:
                    reply = invoke(interpreters[number], content)
                outgoing.write(struct.pack("<I", len(reply)) + reply)

    server = threading.Thread(target=serve, name="microlite", daemon=True)
    server.start()
    try:
        yield to_server, from_server
    finally:
        os.close(to_server)
        server.join()
        os.close(from_server)
