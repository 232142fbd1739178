"""What each paper reports, the data that stand in for its own, and where we depart from it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pulsegate_models.datasets import ecg, eog, ppg
from pulsegate_models.datasets.record import Record, by_person


@dataclass(frozen=True)
class Data:
    name: str
    records: Callable[[Path], list[Record]]
    people: int  # the first so many
    default_recipe: str = ""  # to compare, where each person has several recordings


@dataclass(frozen=True)
class Paper:
    reported: dict[str, dict[str, float]]  # by recipe
    data: list[Data]
    tested: float  # the share of segments
    one_against_rest: bool
    departures: list[str]


def _first_of_blink_eeg(root: Path) -> list[Record]:
    return [own[0] for own in by_person(eog.blink_eeg(root)).values()]


_SHARED_LSTM = (
    "One LSTM serves everyone, with a yes-or-no output for each person. The paper trains one for "
    "each person, which takes that many times longer."
)

PAPERS = {
    "ecg-ensemble": Paper(
        {"ecg-ensemble": {"accuracy": 0.987}},
        [Data("ecg-id", ecg.ecg_id, 90, "ecg")],
        0.2,
        False,
        [
            "The data are the paper's. It gives no segment length, STFT window or wavelet "
            "threshold. Ours are 5 s, 512 ms and the universal one, and the first two did best "
            "of those that we tried on half of the people.",
            "VGG16 is frozen. The paper describes both a frozen and a fine-tuned one.",
            "The LSTM reads VGG16's last map as 7 steps in time of 512 values. The paper's input "
            "of 1,024 steps of one value does not fit VGG16's 512 channels.",
            "As written, its algorithms run the LSTM on all the data, and split only for LightGBM. "
            "We split first; the row ecg-ensemble-leaking shows what its order gives.",
            "LightGBM grows 100 rounds with random splits and leaves of 5 or more.",
        ],
    ),
    "eog-blink": Paper(
        {
            "eog-blink": {"accuracy": 0.969, "tar": 0.987, "worst_far": 0.033},
            "eog-blink-ica": {"accuracy": 0.999, "tar": 0.996, "worst_far": 0},
        },
        [
            Data("blink-eeg's first recordings", _first_of_blink_eeg, 4),  # as in the paper
            Data("blink-eeg", eog.blink_eeg, 4, "blink-template"),
            Data("blink-eog", eog.blink_eog, 7, "blink-template"),
        ],
        0.2,
        True,
        [
            "The paper's data are private: 7 people, 19 channels at 1,024 Hz, one recording each, "
            "cut down to bursts of blinking. blink-eeg has 4 people and 8 channels, none beside "
            "the eyes. blink-eog has one channel, so no ICA, and most half seconds hold no blink.",
            "Signals are resampled to 64 Hz, and each recording has its own ICA.",
            _SHARED_LSTM,
            "The three voters differ in the weight of the owner's segments, not in their number. "
            "They train for 40 epochs, not 300.",
            "TAR and FAR count every held-out segment at even odds. The paper draws 100 segments, "
            "and asks for 90% of a segment's samples from an owner and 80% from an impostor.",
        ],
    ),
    "ppg-bilstm": Paper(
        {
            "ppg-bilstm": {"accuracy": 0.967},
            "ppg-lstm": {"accuracy": 0.963},
            "ppg-bilstm-features": {"accuracy": 0.95},
            "ppg-lstm-features": {"accuracy": 0.591},
        },
        [Data("mths", ppg.mths, 30), Data("nr2-ppg", ppg.nr2_seated, 30)],
        0.2,
        True,
        [
            "The paper's data are private: 120 s from a phone's camera for each of 30 people. mths "
            "is from a camera too, with one recording of about 60 s each. nr2-ppg is from a finger "
            "sensor, seated, and is resampled to 30 Hz.",
            "The paper gives no segment length. Ours are 1 s of raw signal, or 4 s for the "
            "features, which it names but does not define.",
            _SHARED_LSTM,
            "The LSTM has 100 units, as the paper's has for up to 10 people, not 250. Raw signal "
            "trains for 50 epochs, not 500; the paper reports 96.7% for 50 as well.",
        ],
    ),
    "fusion-bilstm": Paper(
        {"fusion-bilstm": {"accuracy": 1}},
        [Data("bidmc", ppg.bidmc, 25)],
        0.3,
        True,
        [
            "The paper has 25 seated volunteers with a wrist prototype, and bidmc has patients in "
            "intensive care. Each has one recording in both.",
            "ECG and PPG are each scaled from 0 to 1 before fusing, since their units differ.",
            _SHARED_LSTM,
            "The paper duplicates the owner's segments, and tests on 30 of an owner who has about "
            "18, so copies are on both sides of its split. We weight them instead; the row "
            "fusion-bilstm-leaking shows what having trained on the test segments gives.",
            "It trains with Adam at 0.005 for 60 epochs, not SGD at 0.01 for 20 or 100.",
        ],
    ),
}
