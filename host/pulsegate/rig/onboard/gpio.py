"""A simulated board's `machine.Pin`, and the levels that its pins settle to.

The constants, defaults and errors are those of MicroPython's rp2 and esp32 ports.
"""

from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Number = int | str

ESP32 = world.facts["board"] == "esp32"
WIRING = world.facts["wiring"]

_RADIO_LED = "LED"  # a Pico W's is on its radio, and has no number
_KEEP = -1
_FIRST_INPUT_ONLY = 34  # on an ESP32; these have no pulls either


def _number(pin: "Any") -> "Number":
    if isinstance(pin, Pin):
        return pin.number
    if isinstance(pin, str) and not ESP32:
        if pin == "LED":
            return WIRING["led"]
        digits = pin[4:] if pin.startswith("GPIO") else pin[2:] if pin.startswith("GP") else ""
        if not digits.isdigit() or int(digits) >= 30:
            raise ValueError(f'unknown named pin "{pin}"')
        return int(digits)
    if pin not in range(40 if ESP32 else 30) or (ESP32 and pin in (24, 28, 29, 30, 31)):
        raise ValueError("invalid pin")
    return pin


class _Irq:
    def __init__(self) -> None:
        self.handler: "Callable[[Pin], object] | None" = None
        self.edges = self.last_edge = 0

    def trigger(self, edges: int | None = None) -> int:
        before = self.edges
        self.edges = before if edges is None else edges
        return before

    if not ESP32:

        def flags(self) -> int:
            return self.last_edge


class Pin:
    """There is one object for each pin, however often it is asked for."""

    IN, OUT, OPEN_DRAIN = (1, 3, 7) if ESP32 else (0, 1, 2)
    PULL_UP, PULL_DOWN = (2, 1) if ESP32 else (1, 2)
    IRQ_RISING, IRQ_FALLING = (1, 2) if ESP32 else (8, 4)

    number: "Number"
    level: int
    pwm: "Any"
    _irq: _Irq

    def __new__(cls, pin: "Any", *settings: "Any", **named: "Any") -> "Pin":
        number = _number(pin)
        if number not in world.pins:
            world.pins[number] = new = object.__new__(cls)
            new.number, new.level, new._latch = number, 0, 0
            new._mode, new._irq, new.pwm = Pin.IN, _Irq(), None
            new._pull = 0 if ESP32 else Pin.PULL_DOWN  # an RP2040's pads start so
            settle()
        return world.pins[number]

    def __init__(self, pin: "Any", *settings: "Any", **named: "Any") -> None:
        if settings or named:
            self.init(*settings, **named)

    def __repr__(self) -> str:
        return f"Pin({self.number})" if ESP32 else f"Pin(GPIO{self.number})"

    def init(
        self,
        mode: int | None = None,
        pull: int | None = _KEEP if ESP32 else None,
        *,
        value: object = None,
        drive: int | None = None,
    ) -> None:
        is_input_only = ESP32 and int(self.number) >= _FIRST_INPUT_ONLY
        if is_input_only and mode in (Pin.OUT, Pin.OPEN_DRAIN):
            raise ValueError("pin can only be input")
        if self.number == _RADIO_LED and pull is not None:
            raise ValueError("pulls are not supported for external pins")
        if value is None and mode == Pin.OPEN_DRAIN and not ESP32:
            value = 1
        if value is not None and (ESP32 or mode in (Pin.OUT, Pin.OPEN_DRAIN)):
            self._latch = 1 if value else 0
        if mode is not None:
            self._mode, self.pwm = mode, None
        if pull != _KEEP and not is_input_only:
            self._pull = pull or 0
        settle()

    def value(self, level: object = _KEEP) -> "Any":
        if level is _KEEP:
            return self.level
        if self._latch != bool(level):
            self._latch ^= 1
            settle()

    __call__ = value

    def on(self) -> None:
        self.value(1)

    def off(self) -> None:
        self.value(0)

    def toggle(self) -> None:
        self.value(not self._latch)

    if not ESP32:
        high, low = on, off

    def irq(self, *settings: "Any", **named: "Any") -> _Irq:
        if self.number == _RADIO_LED:
            raise ValueError("expecting a regular GPIO Pin")
        if ESP32 and "hard" in named:
            raise TypeError("extra keyword arguments given")
        if settings or named:
            self._arm(*settings, **named)
        return self._irq

    def _arm(
        self, handler: "Any" = None, trigger: int = IRQ_RISING | IRQ_FALLING, hard: bool = False
    ) -> None:
        self._irq.handler, self._irq.edges, self._irq.last_edge = handler, trigger, 0

    def drives(self) -> int | None:
        """Returns the level to which the board drives this pin, if it does."""
        pulls_low = self._mode == Pin.OPEN_DRAIN and not self._latch
        return self._latch if self._mode == Pin.OUT or pulls_low else None


def settle() -> None:
    """Gives each pin its level, after a change on the board or outside it."""
    with world.untimed:
        outside = dict(world.facts["pressed"])
        outside.update(dict.fromkeys(world.facts["grounded"], 0))
        for name in ("lo_plus", "lo_minus"):
            outside.setdefault(WIRING[name], world.ecg_word >> 16)
        changed = [pin for pin in world.pins.values() if _level(pin, outside) != pin.level]
        for pin in changed:
            pin.level ^= 1
            if world.facts["watched"]:
                world.edges.append((world.now_us, pin.number, pin.level))
        for pin in changed:
            irq, edge = pin._irq, Pin.IRQ_RISING if pin.level else Pin.IRQ_FALLING
            if irq.handler and irq.edges & edge:
                irq.last_edge = edge
                world.interrupt(irq.handler, pin)


def forget_handlers() -> None:
    """A soft reset leaves the pins' levels as they are, but not their interrupts or their PWM."""
    for pin in world.pins.values():
        pin._irq.handler = pin.pwm = None


def _level(pin: Pin, outside: "dict[Number, int]") -> int:
    """A drive beats a pull, low wins a fight, and a floating pin keeps its charge."""
    net = [pin.number]
    for number in net:  # which grows, as closed switches join more pins to it
        for ends in world.facts["switches"]:
            if number in ends:
                net.extend([end for end in ends if end not in net])
    pins = [world.pins[number] for number in net if number in world.pins]
    drives = [outside.get(number) for number in net] + [one.drives() for one in pins]
    if 0 in drives or 1 in drives:
        return 0 if 0 in drives else 1
    pulls = [one._pull for one in pins]
    return 0 if Pin.PULL_DOWN in pulls else 1 if Pin.PULL_UP in pulls else pin.level


def _notice_outside() -> None:
    # The rig can read a pin that it has touched, though the program never has.
    for number, _ in world.facts["pressed"]:
        Pin(number)
    for one, other in world.facts["switches"]:
        Pin(one)
        Pin(other)
    settle()


world.on_change.append(_notice_outside)
