"""A board's decisions without its hardware, for the tests of session rules."""

import numpy as np

from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.keypad import Keypad
from pulsegate_fw.flash import Flash
from pulsegate_models.front_end import sensor_blocks
from pulsegate_models.recordings import Recording
from pulsegate_models.synthetic import synthetic_wearer

OWNER, STRANGER, FRIEND = 1, 2, 3
PIN = "2468"


class Bench:
    """Each way of feeding it returns what happened meanwhile, with the time of its first time."""

    def __init__(self, model, folder, mode="wear"):
        self.model, self.flash, self.mode = model, Flash(str(folder)), mode
        self.boot()

    def boot(self):
        self.events, self._seconds = [], 0
        self.board = Authenticator(self.model.recognizer, self.flash, self._log, self.mode)
        self.keypad = Keypad(self.board, self.flash, stand_alone=True)
        self.keypad.await_owner()

    def with_owner(self):
        self.enroll(OWNER)
        self.keypad.set_pin(PIN)
        self.boot()
        return self

    def enroll(self, wearer):
        return self.play(synthetic_wearer(wearer, 20)) | self.lift()

    def wear(self, wearer, seconds):
        return self.play(synthetic_wearer(wearer, seconds, take=1))

    def shake(self, seconds):
        ecg, ppg = np.random.default_rng(0).normal(size=(2, 250 * seconds))
        return self.play(Recording(250, ecg=ecg, ppg=ppg))

    def play(self, recording):
        return self.feed(sensor_blocks(recording, self.model.signals))

    def lift(self, seconds=0.5):
        return self.feed([None] * int(2 * seconds))

    def feed(self, samples):
        self.events, self._seconds = [], 0
        for blocks in samples:
            self._seconds += 0.5
            self.board.feed(blocks)
        return dict(reversed(self.events))

    def fail(self, times):
        for _ in range(times):
            self.wear(STRANGER, 6)
            assert self.lift() == {"no_match": 0.5}

    def _log(self, event):
        self.keypad.notice(event)
        self.events.append((repr(event), self._seconds))
