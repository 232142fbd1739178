"""Sets up what the scripts beside this file need, under .tools in the checkout."""

import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
_VENV = TOOLS / "venv"
_PROGRAMS = TOOLS / "programs"
_OFF_THE_PATH = ("/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin")))


def run(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def activate() -> None:
    """Make the virtual environment if need be, and put it and the programs on PATH."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Pulsegate needs Python 3.11 or later")
    if not (_VENV / "bin" / "pip").exists():
        venv.create(_VENV, with_pip=True, symlinks=True)
    ours = (_VENV / "bin", _PROGRAMS / "bin", _PROGRAMS / "sbin")
    os.environ["PATH"] = os.pathsep.join([*map(str, ours), os.environ["PATH"], *_OFF_THE_PATH])


def pip_install(name: str, *arguments: str | Path) -> bool:
    """Install, unless the same was installed since pyproject.toml last changed."""
    stamp = _VENV / f"{name}.installed"
    wanted = f"{arguments}\n{(ROOT / 'pyproject.toml').read_text(encoding='utf-8')}"
    if stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return True
    print(f"Installing {name} into {TOOLS}", file=sys.stderr)
    installed = run("python", "-m", "pip", "install", "--quiet", *arguments)
    if installed:
        stamp.write_text(wanted, encoding="utf-8")
    return installed


def from_conda_forge(program: str) -> None:
    if conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None):
        action = "install" if _PROGRAMS.exists() else "create"
        channel = ("--override-channels", "--channel", "conda-forge")
        run(conda, action, "--yes", "--quiet", "--prefix", _PROGRAMS, *channel, program)


def install_from_the_system(*packages: str) -> None:
    """Only as root, as in a container: a script should not ask for a password."""
    if shutil.which("apt-get") and os.geteuid() == 0 and run("apt-get", "update", "-qq"):
        run("apt-get", "install", "--yes", "-qq", "--no-install-recommends", *packages)


def provide(program: str, *sources: Callable[[str], None]) -> None:
    for source in sources:
        if not shutil.which(program):
            source(program)
    if not shutil.which(program):
        print(f"{program} is missing: install it, or micromamba to fetch it", file=sys.stderr)
