"""From raw samples to a summary beat, in integers."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pulsegate_fw.signal.front_end import FrontEnd

ECG = "ecg"
PPG = "ppg"
# Below these, people look too much alike. The first allows for a loop that aims at 100 Hz.
LOWEST_RATE_HZ = {ECG: 90, PPG: 20}


def front_end_for(signal: str) -> "FrontEnd":
    """Each is imported on demand: a board's heap has no room for one that it does not use."""
    if signal == ECG:
        from pulsegate_fw.signal.ecg import EcgFrontEnd

        return EcgFrontEnd()
    from pulsegate_fw.signal.ppg import PpgFrontEnd

    return PpgFrontEnd()
