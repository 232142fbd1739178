"""The library's front door: sensors in, a wearer's name out."""

import gc
from time import sleep_ms

from machine import WDT

from pulsegate_fw import maintenance
from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.events import NOT_CONFIRMED, Denied, Event
from pulsegate_fw.auth.keypad import OWNER, Keypad
from pulsegate_fw.auth.recognizer import DEFAULT_POLICY, Recognizer
from pulsegate_fw.auth.session import WEAR
from pulsegate_fw.flash import Flash
from pulsegate_fw.indicators import Indicators
from pulsegate_fw.models import load_networks
from pulsegate_fw.sensors.sampler import Sampler
from pulsegate_fw.signal import ECG, LOWEST_RATE_HZ, PPG

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

    from pulsegate_fw.keys import Keys
    from pulsegate_fw.link.agent import Agent
    from pulsegate_fw.sensors.sensor import Sensor

_WATCHDOG_MS = 8000  # about the longest that an RP2040 allows
_MOST_GARBAGE = 65_536  # more than gathers between two looks


class Gate:
    """A blank stand-alone board enrolls its first wearer. One with a gateway waits to be told."""

    def __init__(
        self,
        ecg: "Sensor | None" = None,
        ppg: "Sensor | None" = None,
        *,
        on_event: "Callable[[Event], object] | None" = None,
        policy: str = DEFAULT_POLICY,
        mode: str = WEAR,
        led: int | str | None = None,
        output: int | None = None,
        keys: "Keys | None" = None,
        watchdog: bool = False,
    ) -> None:
        maintenance.stop_if_asked()
        signals = [signal for signal, sensor in ((ECG, ecg), (PPG, ppg)) if sensor]
        if not signals:
            raise ValueError("give a sensor, as ecg= or ppg=, or both")
        for signal, sensor in ((ECG, ecg), (PPG, ppg)):
            if sensor and sensor.rate_hz < LOWEST_RATE_HZ[signal]:
                raise ValueError(
                    f"{signal} takes {LOWEST_RATE_HZ[signal]} samples a second or more"
                )
        self._indicators = Indicators(led, output)
        self._on_event = on_event
        self._keys = keys
        flash = Flash()
        device = flash.read("device")
        recognizer = Recognizer(load_networks(signals), policy)
        self._authenticator = Authenticator(recognizer, flash, self._handle, mode)
        self.keypad = Keypad(self._authenticator, flash, not device or "stand_alone" in device)
        self._agent: "Agent | None" = None
        if device:
            # A board with no key keeps the heap that the link would take.
            from pulsegate_fw.link import agent

            self._agent = agent.Agent(flash, self._authenticator, self.keypad, self._lost_samples)
        self._tidied_at: int | None = None
        gc.collect()
        gc.threshold(_MOST_GARBAGE)
        self.sampler = Sampler([one for one in (ecg, ppg) if one], self._feed)
        self._watchdog = WDT(timeout=_WATCHDOG_MS) if watchdog else None

    @property
    def wearer(self) -> str | None:
        """Who is signed in, as of the last `poll`. Nobody is while a session is suspended."""
        return self._authenticator.wearer

    @property
    def people(self) -> list[str]:
        """In the order in which a keypad numbers them."""
        return sorted(self._authenticator.roster.ids)

    def poll(self) -> None:
        """Work through whatever has arrived. Call it at least five times a second."""
        try:
            if self._tidied_at is None:  # not sooner, since a callback may use this gate
                self.keypad.await_owner()
            injector = self._agent and self._agent.injector
            if not (injector and injector.replaces_sensors):
                self.sampler.poll()
            if self._agent:
                self._agent.poll()
            if self._keys and (typed := self._keys.poll()):
                self._confirm(*typed)
            self._tidy()
        except BaseException:
            self._indicators.switch_off()
            raise
        self._indicators.show(self._authenticator)
        if self._watchdog:
            self._watchdog.feed()

    def run(self) -> None:
        """Poll for ever, and sleep in between. However it ends, the output is left low."""
        try:
            while True:
                self.poll()
                idle_ms = self.sampler.idle_ms()
                sleep_ms(min(idle_ms, self._keys.POLL_MS) if self._keys else idle_ms)
        finally:
            self._indicators.switch_off()

    def _confirm(self, number: int, pin: str) -> None:
        people = self.people
        if not number and OWNER in people:
            number = people.index(OWNER) + 1
        person = "".join(people[max(number - 1, 0) :][:1])
        try:
            self.keypad.confirm(pin, person)
        except Denied as denial:
            self._handle(Event(NOT_CONFIRMED, person, denial.reason))

    def _feed(self, blocks: "list[array[int]] | None", duration_ms: int) -> None:
        self._authenticator.feed(blocks, duration_ms)
        if self._agent:
            self._agent.see(blocks)

    def _handle(self, event: Event) -> None:
        self.keypad.notice(event)
        self._indicators.show(self._authenticator)
        if self._agent:
            self._agent.note(event)
        if self._on_event:
            self._on_event(event)

    def _tidy(self) -> None:
        """A collection stops soft timers for 20 ms, and so is best done just after a look."""
        looks = self._authenticator.looks
        if looks != self._tidied_at:
            self._tidied_at = looks
            gc.collect()

    def _lost_samples(self) -> int:
        return sum(sensor.lost for sensor in self.sampler.sensors)
