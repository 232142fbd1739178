"""Loads the models in the board's flash."""

import sys

from pulsegate_fw.auth.network import Network
from pulsegate_fw.flash import FOLDER


def load_networks(signals: list[str]) -> list[Network]:
    networks: list[Network] = []
    for signal in signals:
        networks.append(_load(signal, networks[0] if networks else None))
    if sys.implementation.name == "micropython":
        _unload_compiler()
    return networks


def _load(signal: str, beside: Network | None) -> Network:
    path = f"{FOLDER}/{signal}.tflite"
    try:
        file = open(path, "rb")  # noqa: SIM115  (the engine goes on reading it)
    except OSError:
        raise OSError(f"the {signal} sensor needs {path}; run `pulsegate board setup`")
    network = Network(file, beside)
    if network.signal != signal:
        raise ValueError(f"{path} is a model for {network.signal}")
    return network


def _unload_compiler() -> None:
    """What compiled the models is not needed to run them, and takes 14 kB."""
    package = sys.modules["pulsegate_fw.inference"]
    for name in (
        "compiler",
        "flatbuffer",
        "graph",
        "layers",
        "linear",
        "lstm",
        "program",
        "scaling",
    ):
        del sys.modules[f"pulsegate_fw.inference.{name}"]
        delattr(package, name)
