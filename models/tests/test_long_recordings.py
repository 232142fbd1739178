"""A recording that is taken a piece at a time gives what it would whole."""

import numpy as np
import pytest

from pulsegate_fw.signal import front_end_for
from pulsegate_fw.signal.filters import RATE_HZ
from pulsegate_models import adc
from pulsegate_models.beats import beat_times
from pulsegate_models.datasets import ecg
from pulsegate_models.front_end import blocks
from pulsegate_models.recordings import Recording
from pulsegate_models.synthetic import synthetic_wearer


@pytest.mark.parametrize("rate_hz", [125, 250, 360, 513.625])
def test_gaps_and_clipping_across_the_ends_of_pieces(rate_hz, monkeypatch):
    samples = np.minimum(synthetic_wearer(1, 60, rate_hz=rate_hz).ecg, 0.5)
    samples[:20] = samples[2000:4500] = np.nan
    whole = adc.digitize(Recording(rate_hz, ecg=samples), "ecg")
    monkeypatch.setattr(adc, "_PIECE", 1)
    assert adc.digitize(Recording(rate_hz, ecg=samples), "ecg").tolist() == whole.tolist()


def test_the_host_finds_the_beats_that_a_board_does(data):
    for record in ecg.mitdb(data("mitdb"))[::5]:
        recording = record.load()
        counts, board = adc.digitize(recording, "ecg"), front_end_for("ecg")
        block_by_block = np.array([beat for one in blocks([counts]) for beat in board.feed(one)])
        at_once = np.rint(beat_times(recording, "ecg") * RATE_HZ)
        assert len(at_once) > 200
        assert at_once[1 : len(block_by_block)].tolist() == block_by_block[1:].tolist()
