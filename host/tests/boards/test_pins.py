"""Pins behave alike on the simulated board and on the emulated one, which runs the real port."""

from contextlib import ExitStack, closing

import pytest

from pulsegate import BadInput
from pulsegate.board.wire import Wire
from pulsegate.rig.emulated import EmulatedBoard, flash_image
from pulsegate.rig.simulated import SimulatedBoard


@pytest.fixture(params=["pico", "esp32", "emulated"])
def running(request, tmp_path, micropython):
    """Call it with the set-up and the loop of a program, for a board that runs them."""
    with ExitStack() as stack:

        def start(setup, loop="pass"):
            main = "from machine import Pin\nimport time\n"
            main += f"{setup}\nwhile True:\n    {loop}\n    time.sleep_ms(20)\n"
            if request.param == "emulated":
                request.getfixturevalue("emulator")
                (tmp_path / "flash").write_bytes(flash_image({"main.py": main.encode()}))
                board = stack.enter_context(EmulatedBoard(tmp_path / "flash"))
            else:
                (tmp_path / "main.py").write_text(main)
                board = stack.enter_context(SimulatedBoard(tmp_path, micropython, request.param))
            stack.enter_context(closing(Wire(board.port)))
            return board

        yield start


def after(board, *pins):
    board.take_off(0.1)
    return [board.read_pin(pin) for pin in pins]


def test_a_pressed_pin_overcomes_its_pull_and_returns_to_it(running):
    setup = "up, down = Pin(4, Pin.IN, Pin.PULL_UP), Pin(5, Pin.IN, Pin.PULL_DOWN)"
    board = running(setup, "Pin(18, Pin.OUT)(up.value()); Pin(19, Pin.OUT, value=down())")
    assert after(board, 18, 19) == [1, 0]
    board.press(4)
    board.press(5, 1)
    board.cut_power()
    assert after(board, 18, 19) == [0, 1]
    board.release(4)
    board.release(5)
    assert after(board, 18, 19) == [1, 0]
    with pytest.raises(BadInput, match="has no GPIO 40"):
        board.press(40)


def test_a_key_joins_its_column_to_the_row_that_is_driven_low(running):
    setup = """
rows = [Pin(number, Pin.OPEN_DRAIN, value=1) for number in (4, 5)]
column = Pin(12, Pin.IN, Pin.PULL_UP)
def scan(row, lamp):
    row.off()
    time.sleep_us(10)
    Pin(lamp, Pin.OUT, value=not column.value())
    row.on()
"""
    board = running(setup, "scan(rows[0], 18); scan(rows[1], 19)")
    assert after(board, 18, 19) == [0, 0]
    board.close_switch(5, 12)
    assert after(board, 18, 19) == [0, 1]
    board.open_switch(12, 5)
    board.close_switch(4, 12)
    assert after(board, 18, 19) == [1, 0]


def test_an_interrupt_comes_only_on_its_edge(running):
    setup = """
lamp, button = Pin(18, Pin.OUT), Pin(4)
button.init(Pin.IN, Pin.PULL_UP)
button.irq(lambda pin: pin is button and lamp.toggle(), Pin.IRQ_FALLING)
"""
    board, seen = running(setup), []
    board.take_off(0.1)
    for action in (board.press, board.release) * 2:
        action(4)
        seen += after(board, 18)
    assert seen == [1, 1, 0, 0]
