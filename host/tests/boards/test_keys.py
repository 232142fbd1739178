"""A refused owner types their PIN on a keypad or a button, with the shipped main.py."""

import pytest

from pulsegate.board import image
from pulsegate.board.presets import PRESETS, board_record
from pulsegate.rig.simulated import SimulatedBoard, install, lay_out
from pulsegate.rig.virtual import unworn
from pulsegate_fw.auth.lockout import Lockout
from pulsegate_fw.auth.pins import Pins
from pulsegate_fw.auth.roster import Roster
from pulsegate_fw.flash import Flash
from pulsegate_models.synthetic import synthetic_wearer

PINS = {"owner": "2013", "ann": "1111"}


class Hand:
    def __init__(self, board, wiring):
        self.board, self.wiring = board, wiring

    def wait(self, seconds):
        self.board.feed(unworn(seconds + 1)[: int(250 * seconds)])

    def on_keypad(self, text):
        for key in text + "#":
            row, column = divmod("123456789*0#".index(key), 3)
            pins = self.wiring[f"row{row + 1}"], self.wiring[f"column{column + 1}"]
            self.board.close_switch(*pins)
            self.wait(0.1)
            self.board.open_switch(*pins)
            self.wait(0.1)

    def on_button(self, text):
        for key in text:
            for held_s in [1.3] if key == "*" else [0.1] * (int(key) or 10):
                self.board.press(self.wiring["button"])
                self.wait(held_s)
                self.board.release(self.wiring["button"])
                self.wait(0.2)
            self.wait(1.3)
        self.wait(4)


@pytest.mark.parametrize(("preset", "keys"), [("pico", "keypad"), ("esp32", "button")])
def test_only_that_persons_pin_lets_a_wearer_in(tmp_path, model, micropython, preset, keys):
    wiring = PRESETS[preset].wiring(["ad8232"], {}, keys)
    install(tmp_path, model, preset=preset)
    lay_out(tmp_path, image.records(board=board_record(wiring)))
    flash = Flash(str(tmp_path / "pulsegate"))
    roster = Roster(flash, model.recognizer)
    for wearer, (name, pin) in zip((1, 3), PINS.items(), strict=True):
        roster.add_sitting(name, model.sitting(synthetic_wearer(wearer, 15)))
        Pins(flash, Lockout(flash)).set(roster.ids[name], pin)

    with SimulatedBoard(tmp_path, micropython, preset) as board:
        for typed, opens in (("2013", True), ("1111", False), ("1*1111", True), ("9*1111", False)):
            getattr(Hand(board, wiring), f"on_{keys}")(typed)
            board.wear(synthetic_wearer(2, 9))
            assert board.output_is_high == opens, typed
            board.take_off()
