"""The library's front door: a sensor in, a wearer's name out."""

from time import sleep_ms, ticks_diff, ticks_ms

from pulsegate_fw.auth import events
from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.events import Event
from pulsegate_fw.auth.recognizer import DEFAULT_POLICY, Recognizer
from pulsegate_fw.flash import Flash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pulsegate_fw.link.agent import Agent
    from pulsegate_fw.sensors.analog import AnalogSensor

FOLDER = "pulsegate"  # on the board: holds the model and all state
FIRST_WEARER = "owner"

_POLL_MS = 50
_SILENT_SENSOR_MS = 1500


class Gate:
    """A blank stand-alone board enrolls its first wearer. One with a gateway waits to be told."""

    def __init__(
        self,
        sensor: "AnalogSensor",
        on_event: "Callable[[Event], object] | None" = None,
        policy: str = DEFAULT_POLICY,
    ) -> None:
        with open(FOLDER + "/ecg.tflite", "rb") as file:
            recognizer = Recognizer(file.read(), policy)
        flash = Flash(FOLDER)
        self._sensor = sensor
        self._on_event = on_event
        self._authenticator = Authenticator(recognizer, flash, self._handle)
        self._agent: "Agent | None" = None
        if flash.read("device"):
            # A stand-alone board keeps the heap that the link would take.
            from pulsegate_fw.link import agent, serial

            self._agent = agent.Agent(flash, self._authenticator, serial.SerialPort())
        elif not self._authenticator.roster.templates:
            self._authenticator.start_enrollment(FIRST_WEARER)
        self._fed_at = ticks_ms()

    @property
    def wearer(self) -> str | None:
        """Who is signed in, as of the last `poll`. Nobody is while a session is suspended."""
        session = self._authenticator.session
        return session.person if session and not session.suspended else None

    def poll(self) -> None:
        """Work through whatever has arrived. Call it at least once a second."""
        while (block := self._sensor.read()) is not None:
            self._authenticator.feed(block if self._sensor.contact else None)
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
        if self._agent:
            self._agent.report(event)
        elif event.kind == events.ENROLLED:
            self._authenticator.roster.enroll_first(event.person, event.vectors)
        if self._on_event:
            self._on_event(event)
