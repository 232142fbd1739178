"""Why a stretch of signal cannot be used."""

FLAT = "flat"
CLIPPED = "clipped"
HUM = "mains_hum"
NOISE = "noise"
NOT_ECG = "not_ecg"
NOT_PPG = "not_ppg"
TOO_SHORT = "too_short"
TWO_HEARTS = "two_hearts"
MISSING = "missing_signal"
UNSTEADY = "unsteady"
LOST_SAMPLES = "lost_samples"

ADVICE = {
    FLAT: "the signal is a flat line; check the sensor's contact and wiring",
    CLIPPED: "the signal is clipped; lower the gain or check the sensor's range",
    HUM: "mains hum drowns the heartbeat; check the electrodes, and run on a battery",
    NOISE: "noise hides any steady heartbeat; keep still and check the sensor's contact",
    NOT_ECG: "the waves are too slow to be ECG; check that this is the right signal",
    NOT_PPG: "the waves are too sharp to be a pulse; check that this is the right signal",
    TOO_SHORT: "the signal is too short; it takes at least 6 s and 4 heartbeats",
    TWO_HEARTS: "the pulses do not follow the ECG's beats; both sensors must be on one person",
    MISSING: "this model needs both ECG and PPG, and one of them is missing",
    LOST_SAMPLES: "too many samples were lost; poll more often, and check the sensor's wires",
    UNSTEADY: "the heartbeat keeps changing shape; keep still and check the sensor's contact",
}


class UnusableSignal(Exception):
    """There is nothing here to recognise anyone by. `reason` is one of the codes above."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return "no usable signal: " + ADVICE[self.reason]
