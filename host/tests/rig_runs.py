"""Runs the rig as its users do, in another process, and gives it boards and images to run on."""

import struct
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pulsegate.home import emulator_folder
from pulsegate.rig.bench_file import choose_boards
from pulsegate.rig.dut import Dut
from pulsegate.rig.provision import Provisioner
from pulsegate.rig.simulated import SimulatedBoard
from pulsegate.rig.targets import claim


def run(module, *arguments):
    command = [sys.executable, "-m", *module.split(), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def passes(module, *arguments):
    code, output = run(module, *arguments)
    assert (code, "skipped" in output) == (0, False), output
    return output


@contextmanager
def board_on_a_port(tmp_path, micropython):
    """A simulated board that the rig knows only as a port, with a power switch that it can call."""
    with ExitStack() as stack:
        board = stack.enter_context(SimulatedBoard(tmp_path / "flash", micropython))
        switch, stop = tmp_path / "power was cut", threading.Event()

        def serve_switch():
            while not stop.wait(0.02):
                if switch.exists():
                    board.cut_power()
                    switch.unlink()

        (thread := threading.Thread(target=serve_switch)).start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        wait = f"while [ -e '{switch}' ]; do sleep 0.05; done"
        Path("bench.toml").write_text(
            f'[boards.absent]\nserial_number = "none"\n[boards.desk]\nport = "{board.port}"\n'
            f'power_off = "touch \'{switch}\'"\npower_on = "{wait}"\noff_s = 0'
        )
        yield board


def save_uf2(path):
    binary = (emulator_folder() / "micropython.bin").read_bytes()
    with path.open("wb") as file:
        for at in range(0, len(binary), 256):
            header = struct.pack("<6I", 0x2000, 0x10000000 + at, 256, at // 256, 0, 0xE48BFF56)
            file.write(b"UF2\nWQ]\x9e" + header + binary[at : at + 256].ljust(480, b"\0"))


@contextmanager
def claimed_dut(board, by_serial=False, bench=None):
    """Yields a `Dut` on that board, whatever `--rig-board` this run was given."""
    with claim(choose_boards(board, bench)) as claimed:
        provisioner = Provisioner(claimed.store.devices, None, None)
        with closing(Dut(claimed.target, provisioner, 0, by_serial)) as dut:
            dut.plug()
            yield dut
