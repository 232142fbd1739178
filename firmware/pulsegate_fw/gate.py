"""The library's front door: sensors in, a wearer's name out."""

from time import sleep_ms, ticks_diff, ticks_ms

from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.embedder import Network
from pulsegate_fw.auth.events import Event
from pulsegate_fw.auth.keypad import Keypad
from pulsegate_fw.auth.recognizer import DEFAULT_POLICY, Recognizer
from pulsegate_fw.auth.session import WEAR
from pulsegate_fw.flash import Flash
from pulsegate_fw.signal import ECG, PPG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

    from pulsegate_fw.link.agent import Agent
    from pulsegate_fw.sensors.analog import AnalogSensor

FOLDER = "pulsegate"  # on the board: holds the model and all state

_POLL_MS = 50
_SILENT_SENSOR_MS = 1500


class Gate:
    """A blank stand-alone board enrolls its first wearer. One with a gateway waits to be told."""

    def __init__(
        self,
        ecg: "AnalogSensor | None" = None,
        ppg: "AnalogSensor | None" = None,
        *,
        on_event: "Callable[[Event], object] | None" = None,
        policy: str = DEFAULT_POLICY,
        mode: str = WEAR,
    ) -> None:
        self._sensors = [sensor for sensor in (ecg, ppg) if sensor]
        if not self._sensors:
            raise ValueError("give a sensor, as ecg= or ppg=, or both")
        networks = [_load(signal) for signal, sensor in ((ECG, ecg), (PPG, ppg)) if sensor]
        recognizer = Recognizer(networks, policy)
        flash = Flash(FOLDER)
        self._on_event = on_event
        self._authenticator = Authenticator(recognizer, flash, self._handle, mode)
        self._agent: "Agent | None" = None
        if flash.read("device"):
            # A stand-alone board keeps the heap that the link would take.
            from pulsegate_fw.link import agent, serial

            self._agent = agent.Agent(flash, self._authenticator, serial.SerialPort())
        self.keypad = Keypad(self._authenticator, flash, self._agent is None)
        self.keypad.await_owner()
        self._fed_at = ticks_ms()

    @property
    def wearer(self) -> str | None:
        """Who is signed in, as of the last `poll`. Nobody is while a session is suspended."""
        session = self._authenticator.session
        return session.person if session and not session.suspended else None

    @property
    def people(self) -> list[str]:
        return sorted(self._authenticator.roster.ids)

    def poll(self) -> None:
        """Work through whatever has arrived. Call it at least once a second."""
        while all(sensor.ready() for sensor in self._sensors):
            blocks: "list[array[int]]" = [sensor.read() for sensor in self._sensors]
            worn = all(sensor.contact for sensor in self._sensors)
            self._authenticator.feed(blocks if worn else None)
            self._fed_at = ticks_ms()
        silence_ms = ticks_diff(ticks_ms(), self._fed_at)
        if silence_ms >= _SILENT_SENSOR_MS:
            self._authenticator.feed(None, silence_ms)
            self._fed_at = ticks_ms()
        if self._agent:
            self._agent.poll()

    def run(self) -> None:
        """Poll for ever."""
        while True:
            self.poll()
            sleep_ms(_POLL_MS)

    def _handle(self, event: Event) -> None:
        self.keypad.notice(event)
        if self._agent:
            self._agent.report(event)
        if self._on_event:
            self._on_event(event)


def _load(signal: str) -> Network:
    path = f"{FOLDER}/{signal}.tflite"
    try:
        network = Network(open(path, "rb"))  # noqa: SIM115  (the engine goes on reading it)
    except OSError:
        raise OSError(f"the {signal} sensor needs {path}; copy it to the board")
    if network.signal != signal:
        raise ValueError(f"{path} is a model for {network.signal}")
    return network
