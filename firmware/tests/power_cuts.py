"""Run by MicroPython: cuts the power at each write to a real littlefs, and boots again.

Prints, for each change, the state before it, the state after it, and what each cut left.
"""

import json
import os
import sys

import vfs

from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.events import Denied
from pulsegate_fw.auth.keypad import Keypad, Sealed
from pulsegate_fw.auth.network import Network
from pulsegate_fw.auth.pins import Pins
from pulsegate_fw.auth.recognizer import Recognizer
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal.summary import looks_from_text

BLOCK = 4096
DAYS = [looks_from_text(day) for day in json.loads(sys.stdin.read())]


class Chip:
    """The write at which the power fails gets half way, and none after it happens."""

    def __init__(self, content):
        self.content, self.writes_left = bytearray(content), 1 << 20

    def readblocks(self, block, target, offset=0):
        target[:] = self.content[block * BLOCK + offset : block * BLOCK + offset + len(target)]

    def writeblocks(self, block, data, offset=0):
        self.writes_left -= 1
        size = len(data) if self.writes_left >= 0 else len(data) // 2 * (self.writes_left == -1)
        self.content[block * BLOCK + offset : block * BLOCK + offset + size] = data[:size]
        return 0 if self.writes_left >= 0 else -5

    def ioctl(self, request, block):
        if request == 6:
            return self.writeblocks(block, b"\xff" * BLOCK)
        return {4: len(self.content) // BLOCK, 5: BLOCK}.get(request, 0)


class Board:
    def __init__(self, content):
        self.chip = Chip(content)
        if "ram" in os.listdir("/"):
            vfs.umount("/ram")
        vfs.mount(vfs.VfsLfs2(self.chip, progsize=256, mtime=False), "/ram")
        self.flash = Flash("/ram")
        self.authenticator = Authenticator(RECOGNIZER, self.flash, lambda event: None)
        self.keypad = Keypad(self.authenticator, self.flash, True)
        self.roster = self.authenticator.roster

    def state(self):
        pins = Pins(self.flash, self.authenticator.lockout)
        return {
            "people": sorted((name, repr(one)) for name, one in self.roster.templates.items()),
            "sittings": len([name for name in os.listdir("/ram") if name.startswith("sitting")]),
            "pins": [self.flash.read("pin-" + one) for one in "12" if pins.is_set(one)],
            "failures": self.flash.read("lockout").get("failures", 0),
            "wearer": self.authenticator.wearer,
        }


def guess(board):
    try:
        board.keypad.confirm("wrong")
    except Denied:
        return


CHANGES = [
    lambda board: board.roster.add_sitting("owner", DAYS[0]),
    lambda board: board.keypad.set_pin("2468", Sealed()),
    guess,
    lambda board: board.roster.add_sitting("friend", DAYS[1]),
    lambda board: board.roster.add_sitting("owner", DAYS[2]),
    lambda board: board.keypad.undo(Sealed()),
    lambda board: board.keypad.set_pin("1357", Sealed(), "friend"),
    lambda board: board.keypad.erase(Sealed(), "friend"),
    lambda board: board.roster.assign({"ann": {"id": "9", "template": []}}, "from a gateway"),
]
CHANGES[3:3] = [lambda board: board.authenticator.lockout.charge()] * 20  # fills a block

with open(sys.argv[1], "rb") as file:
    RECOGNIZER = Recognizer([Network(file)])
    blank = Chip(b"\xff" * BLOCK * 16)
    vfs.VfsLfs2.mkfs(blank, progsize=256)
    content, results = blank.content, []
    for change in CHANGES:
        before, left = Board(content).state(), []
        while True:
            board = Board(content)
            board.chip.writes_left = len(left)
            try:  # noqa: SIM105
                change(board)
            except OSError:
                pass
            if board.chip.writes_left >= 0:
                break
            left.append(Board(board.chip.content).state())
        content = board.chip.content
        results.append((before, Board(content).state(), left))
print(json.dumps(results))
