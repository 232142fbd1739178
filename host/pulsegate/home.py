"""The folders that hold all state."""

import os
from pathlib import Path

from platformdirs import user_cache_path, user_data_path


def home() -> Path:
    return Path(os.environ.get("PULSEGATE_HOME") or user_data_path("pulsegate"))


def emulator_folder() -> Path:
    """Where `tools/build-emulator` puts the emulated Pico."""
    return Path(os.environ.get("PULSEGATE_EMULATOR") or user_cache_path("pulsegate") / "pico")
