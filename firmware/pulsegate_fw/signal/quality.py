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
INTERFERENCE = "interference"
NARROW_BAND = "narrow_band"
LOW_RATE = "low_rate"

NO_HEART = (INTERFERENCE, NARROW_BAND, NOT_ECG, NOT_PPG)  # the shape is wrong, however clean it is

_WHICH_SIGNAL = "; check the sensor, or say what a file holds with --signal, or signal="
ADVICE = {
    FLAT: "the signal is flat, or only flickers; check the sensor's contact and wiring",
    CLIPPED: "the signal is clipped; lower the gain or check the sensor's range",
    HUM: "mains hum drowns the heartbeat; check the electrodes, and run on a battery",
    NOISE: "noise hides any steady heartbeat; keep still and check the sensor's contact",
    NOT_ECG: "the waves are not those of an ECG" + _WHICH_SIGNAL,
    NOT_PPG: "the waves are not those of a pulse" + _WHICH_SIGNAL,
    TOO_SHORT: "the signal is too short; it takes at least 6 s and 4 heartbeats",
    TWO_HEARTS: "the pulses do not follow the ECG's beats; both sensors must be on one person",
    MISSING: "this model needs both ECG and PPG, and one of them is missing",
    LOST_SAMPLES: "too many samples were lost; poll more often, and check the sensor's wires",
    INTERFERENCE: "what repeats is not shaped like a heartbeat; remove the source of interference",
    NARROW_BAND: "the beats are too blurred to tell people apart; widen the filter's band",
    LOW_RATE: "the sample rate is too low to tell people apart; take 100 samples a second or more",
    UNSTEADY: "the heartbeat keeps changing shape; keep still and check the sensor's contact",
}


class UnusableSignal(Exception):
    """There is nothing here to recognise anyone by. `reason` is one of the codes above."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return "no usable signal: " + ADVICE[self.reason]
