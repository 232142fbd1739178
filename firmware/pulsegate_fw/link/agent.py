"""Does as the board's host says, and reports to it."""

from pulsegate_fw.auth import events
from pulsegate_fw.auth.authenticator import Authenticator
from pulsegate_fw.auth.events import Denied, Event
from pulsegate_fw.auth.keypad import Keypad, Sealed
from pulsegate_fw.flash import Flash
from pulsegate_fw.link import orders as actions
from pulsegate_fw.link.endpoint import Endpoint
from pulsegate_fw.link.serial import SerialPort
from pulsegate_fw.signal.summary import looks_to_text
from pulsegate_fw.vectors import to_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable
    from typing import Any

    from pulsegate_fw.auth.roster import People
    from pulsegate_fw.link.endpoint import Port

_TRACED_BLOCKS = 20


class Agent:
    """The host keeps repeating what it wants, so a lost frame or a restart needs no recovery.

    A gateway sends people and windows. A stand-alone board ignores those, and takes commands.
    """

    def __init__(
        self,
        flash: Flash,
        authenticator: Authenticator,
        keypad: Keypad,
        lost_samples: "Callable[[], int]",
    ) -> None:
        device, network = flash.read("device"), flash.read("network")
        ports: "list[Port]" = [SerialPort()]
        self._wifi = None
        if network:
            from pulsegate_fw.link.wifi import WifiPort

            self._wifi = WifiPort(network, device["id"])
            ports.append(self._wifi)
        self._endpoint = Endpoint(flash, device, ports)
        self.injector = None
        if device["test"]:
            from pulsegate_fw.link.injection import Injector

            self.injector = Injector(authenticator, ports[0].write_line)
            self._endpoint.on_other_line = self.injector.take
        self._stand_alone = "stand_alone" in device
        self._authenticator = authenticator
        self._keypad = keypad
        self._lost_samples = lost_samples
        self._unsent: list[tuple[Event, str, int]] = []  # with its window and its wearing
        self._wearings = 0
        self._window = ""  # the last of an operator's windows, which is never entered twice
        self._in_window = False
        self._heart_rates_of: list[str] = []  # those who have agreed
        self._arriving: "tuple[str, People]" = ("", {})  # a revision, and its people so far
        self._blocks_to_trace = 0
        self._traced: "list[array[int]] | None" = None
        self._done: "dict[str, Any]" = {"id": ""}  # the answer to the last command

    def note(self, event: Event) -> None:
        """Sealing takes milliseconds, so it waits until the board itself has acted."""
        if self.injector:
            self.injector.note(event)
        self._wearings += event.kind == events.OPENED
        self._unsent.append((event, self._window, self._wearings))

    def see(self, blocks: "list[array[int]] | None") -> None:
        """Waveforms leave the board only while the gateway keeps asking for them."""
        if self._blocks_to_trace:
            self._blocks_to_trace -= 1
            self._traced = blocks or []

    def poll(self) -> None:
        self._report()  # first, or an older decision would echo a newer challenge
        orders = self._endpoint.receive()
        if orders is None:
            return
        if not self._stand_alone and "command" not in orders:
            self._follow_gateway(orders)
        command = orders.get("command")
        if command and command["id"] != self._done["id"]:
            self._done = {"id": command["id"], "reason": self._perform(command)}
        self._report()
        if command:
            self._send("done", dict(self._done, **self._describe()))
        elif orders.get("status"):
            revision = None if self._stand_alone else self._authenticator.roster.revision
            status = {"revision": revision, "lost_samples": self._lost_samples()}
            self._send("status", dict(status, arriving=(self._arriving[0], len(self._arriving[1]))))

    def _report(self) -> None:
        if self._traced is not None:
            blocks, self._traced = self._traced, None
            self._send("trace", {"blocks": [to_text(block) for block in blocks]})
        while self._unsent:
            event, window, wearing = self._unsent.pop(0)
            fields = {
                "person": event.person,
                "reason": event.reason,
                "method": event.method,
                "percent": event.percent,
                "window": window,
                "wearing": f"{self._endpoint.boots}-{wearing}",
            }
            if event.matches:
                fields["matches"] = event.matches
            if not self._stand_alone:
                fields["embeddings"] = [to_text(embedding) for embedding in event.embeddings]
                fields["looks"] = looks_to_text(event.looks)
            self._send(event.kind, fields)
        reading, self._authenticator.reading = self._authenticator.reading, None
        if reading and reading[0] in self._heart_rates_of:
            self._send("reading", {"person": reading[0], "bpm": reading[1], "verified": reading[2]})

    def _follow_gateway(self, orders: "dict[str, Any]") -> None:
        authenticator = self._authenticator
        if "people" in orders:
            self._take_people(orders)
        self._heart_rates_of = orders.get("heart_rates", [])
        self._blocks_to_trace = _TRACED_BLOCKS if orders.get("trace") else 0
        window = orders.get("window")
        if window is None and self._in_window:
            self._in_window = False
            authenticator.cancel(events.TIMED_OUT)
        elif window and window["id"] != self._window:
            self._enter(window)

    def _take_people(self, orders: "dict[str, Any]") -> None:
        """A long roster comes in several frames, and takes effect with the last."""
        revision = orders["revision"]
        people = self._arriving[1] if self._arriving[0] == revision else {}
        people.update(orders["people"])
        self._arriving = (revision, people)
        if len(people) == orders["total"]:
            self._arriving = ("", {})
            self._authenticator.roster.assign(people, revision, orders["policy"])
            self._authenticator.review()

    def _enter(self, window: "dict[str, Any]") -> None:
        authenticator, person, action = self._authenticator, window["person"], window["action"]
        authenticator.cancel(events.SUPERSEDED)  # while its report still names the old window
        self._window, self._in_window = window["id"], True
        try:
            if action == actions.CONFIRM:
                authenticator.confirm(person, events.OPERATOR)
            else:
                extending, force = action == actions.EXTEND, window["force"]
                authenticator.start_enrollment(person, extending, window["within_ms"], force)
        except Denied as denial:
            refusal = events.NOT_CONFIRMED if action == actions.CONFIRM else events.NOT_ENROLLED
            self.note(Event(refusal, person, denial.reason))

    def _perform(self, command: "dict[str, Any]") -> str:
        """Returns why not, if the board will not do it."""
        action, keypad = command["action"], self._keypad
        try:
            if action == actions.SET_PIN:
                keypad.set_pin(command["pin"], Sealed(), command["person"])
            elif action == actions.EXTEND:
                keypad.extend(Sealed(), command["person"], bool(command.get("force")))
            elif action == actions.CANCEL:
                self._authenticator.cancel(events.SUPERSEDED)
                keypad.await_owner()
            elif action != actions.DESCRIBE:
                changes = {
                    actions.ENROLL: keypad.enroll,
                    actions.CONFIRM: keypad.confirm,
                    actions.UNDO: keypad.undo,
                    actions.ERASE: keypad.erase,
                }
                changes[action](Sealed(), command["person"])
        except Denied as denial:
            return denial.reason
        except ValueError as error:
            return str(error)
        return ""

    def _describe(self) -> "dict[str, Any]":
        authenticator = self._authenticator
        return {
            "stand_alone": self._stand_alone,
            "people": sorted(authenticator.roster.ids),
            "must_enroll_again": authenticator.roster.problems,
            "wearer": authenticator.wearer,
            "worn": authenticator.worn,
            "locked_out": authenticator.locked_out,
            "engine": authenticator.recognizer.engine,
            "lost_samples": self._lost_samples(),
            "network": self._wifi and self._wifi.state,
        }

    def _send(self, kind: str, fields: "dict[str, Any]") -> None:
        fields["kind"], fields["model"] = kind, self._authenticator.recognizer.id
        self._endpoint.send(fields)
