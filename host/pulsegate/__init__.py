"""Pulsegate: recognise people by their heartbeat, and let other systems rely on it."""

from importlib import import_module
from typing import TYPE_CHECKING

import pulsegate_models  # noqa: F401  (makes the firmware importable)

if TYPE_CHECKING:
    from pulsegate.errors import Refused
    from pulsegate.gateway.client import Operator
    from pulsegate.lease import BadLease, Lease, verify_lease
    from pulsegate_fw.signal.quality import UnusableSignal
    from pulsegate_models.errors import BadInput
    from pulsegate_models.model import Decision, Identification, Model, Template, load_model
    from pulsegate_models.recordings import Recording, read

__all__ = [
    "BadInput",
    "BadLease",
    "Decision",
    "Identification",
    "Lease",
    "Model",
    "Operator",
    "Recording",
    "Refused",
    "Template",
    "UnusableSignal",
    "load_model",
    "read",
    "verify_lease",
]

# Imported on first use, so that the command line starts at once.
_SOURCES = (
    "pulsegate_models.errors",
    "pulsegate_fw.signal.quality",
    "pulsegate_models.recordings",
    "pulsegate_models.model",
    "pulsegate.errors",
    "pulsegate.lease",
    "pulsegate.gateway.client",
)


def __getattr__(name: str) -> object:
    if name in __all__:
        for source in map(import_module, _SOURCES):
            if hasattr(source, name):
                return getattr(source, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
