"""Programs that know nothing of Pulsegate. The emulated board runs the real rp2 port, so passing
on both shows that the simulated one follows it."""

from contextlib import ExitStack

import pytest

from pulsegate import BadInput
from pulsegate_models.synthetic import synthetic_wearer
from rig_runs import claimed_dut

PICOS = ["simulated", "emulated"]
ESP32 = "simulated:esp32"

on_every_board = pytest.mark.parametrize("kind", [*PICOS, ESP32])
on_picos = pytest.mark.parametrize("kind", PICOS)

PREAMBLE = """\
import machine, sys, time
from machine import ADC, PWM, SPI, UART, Pin, Timer
def attempt(action):
    try:
        action()
    except Exception as error:
        print(type(error).__name__, error)
"""


@pytest.fixture(scope="module")
def dut_of(request, micropython):
    """Each kind of board is started once, since flashing gives it a fresh start anyway."""
    with ExitStack() as stack:
        duts = {}

        def dut_of(kind):
            if kind == "emulated":
                request.getfixturevalue("emulator")
            if kind not in duts:
                duts[kind] = stack.enter_context(claimed_dut(kind))
            return duts[kind]

        yield dut_of


@pytest.fixture
def start(dut_of, kind, tmp_path):
    def start(program):
        (tmp_path / "program.py").write_text(PREAMBLE + program)
        dut = dut_of(kind)
        dut.restore_surroundings()
        dut.flash(tmp_path / "program.py")
        return dut

    return start


def after(dut, *pins):
    dut.wait(0.06)
    return [dut.read_pin(pin) for pin in pins]


@on_every_board
def test_pulls_presses_and_interrupts(start):
    dut = start("""
up, down, lamp = Pin(4), Pin(5, Pin.IN, Pin.PULL_DOWN), Pin(21, Pin.OUT)
up.init(Pin.IN, Pin.PULL_UP)
up.irq(lambda pin: pin is up and lamp.toggle(), Pin.IRQ_FALLING)
while True:
    Pin(18, Pin.OUT)(up.value())
    Pin(19, Pin.OUT, value=down())
    time.sleep_ms(20)
""")
    assert after(dut, 18, 19, 21) == [1, 0, 0]
    dut.press(4)
    dut.press(5, 1)
    assert after(dut, 18, 19, 21) == [0, 1, 1]
    dut.release(4)
    dut.release(5)
    assert after(dut, 18, 19, 21) == [1, 0, 1]
    dut.press(4)
    assert after(dut, 21) == [0]
    with pytest.raises(BadInput, match="has no GPIO 40"):
        dut.press(40)


@on_every_board
def test_a_key_joins_its_column_to_the_row_that_is_driven_low(start):
    dut = start("""
rows = [Pin(number, Pin.OPEN_DRAIN, value=1) for number in (4, 5)]
column = Pin(12, Pin.IN, Pin.PULL_UP)
while True:
    for row, lamp in zip(rows, (18, 19)):
        row.off()
        time.sleep_us(10)
        Pin(lamp, Pin.OUT, value=not column.value())
        row.on()
    time.sleep_ms(20)
""")
    assert after(dut, 18, 19) == [0, 0]
    dut.close_switch(5, 12)
    assert after(dut, 18, 19) == [0, 1]
    dut.open_switch(12, 5)
    dut.close_switch(4, 12)
    assert after(dut, 18, 19) == [1, 0]


@on_picos
def test_pwm_spi_and_uart(start):
    dut = start("""
buzzer = PWM(Pin(16), freq=440, duty_u16=16384)
servo = PWM(Pin(2))
servo.freq(50)
servo.duty_ns(1_500_000)
spi, uart = SPI(1, sck=Pin(10), mosi=Pin(11), miso=Pin(8)), UART(0, 9600, timeout=5000)
print("asking", uart.any())
line = uart.readline()
uart.write(line.upper())
spi.write(b"ab")
print("read", spi.read(2, 0x7A))
buzzer.deinit()
""")
    dut.expect("asking 0", timeout=1)
    assert dut.pwm(16) == pytest.approx((440, 0.25), rel=0.01)
    assert dut.pwm(2) == pytest.approx((50, 0.075), rel=0.01)
    dut.send("spi1", b"..ok")
    dut.send("uart0", b"hello\nrest")
    dut.expect("read b'ok'", timeout=1)
    dut.wait(0.1)
    assert (dut.sent("uart0"), dut.sent("spi1"), dut.pwm(16)) == (b"HELLO\n", b"abzz", None)
    with pytest.raises(BadInput, match="Did you mean uart0"):
        dut.sent("uart_0")


@on_picos
def test_mistakes_are_refused_as_the_port_refuses_them(start):
    refusals = {
        "ADC(5)": "ValueError Pin doesn't have ADC capabilities",
        "Pin(30)": "ValueError invalid pin",
        "PWM(Pin(2), freq=1)": "ValueError freq too small",
        "SPI(0, sck=Pin(10))": "ValueError bad SCK pin",
        "UART(1, tx=Pin(0))": "ValueError bad TX pin",
        "UART(2)": "ValueError UART(2) doesn't exist",
        "Timer(0)": "ValueError Timer doesn't exist",
        "time.sleep_ms(0.5)": "TypeError can't convert float to int",
    }
    dut = start("".join(f"attempt(lambda: {call})\n" for call in refusals))
    for refusal in refusals.values():
        dut.expect_exact(refusal + "\r\n", timeout=1)


@on_picos
def test_each_way_to_name_an_adc_reads_the_wearer(start):
    dut = start("""
adcs = ADC(26), ADC(0), ADC(Pin(26))
while True:
    time.sleep_ms(100)
    print("levels", *[adc.read_u16() >> 14 for adc in adcs])
""")
    dut.expect("levels 3 3 3", timeout=1)
    dut.wear(synthetic_wearer(1, 1), wait=False)
    dut.expect("levels [12] [12] [12]", timeout=1)


@on_every_board
def test_every_way_to_wait_takes_its_time(start):
    dut = start("""
def spin():
    due = time.ticks_add(time.ticks_ms(), 30)
    while time.ticks_diff(due, time.ticks_ms()) > 0:
        pass
def await_a_timer():
    rung = []
    timer = Timer(0 if sys.platform == "esp32" else -1)
    timer.init(mode=Timer.ONE_SHOT, period=30, callback=rung.append)
    while not rung:
        pass
for wait in (
    lambda: [time.sleep_ms(10) for _ in range(3)],
    lambda: [time.sleep_us(2500) for _ in range(12)],
    spin,
    await_a_timer,
    lambda: __import__("select").poll().poll(30),
):
    started = time.ticks_us()
    wait()
    print("took", time.ticks_diff(time.ticks_us(), started))
""")
    took_us = [int(dut.expect(r"took (\d+)", timeout=1)[1]) for _ in range(5)]
    assert took_us == pytest.approx([30_000] * 5, rel=0.07)


@on_every_board
def test_input_and_files_outlast_a_reset(start):
    dut = start("""
with open("/names", "a") as file:
    file.write(input("name? ") + " ")
print("known:", open("names").read() + sys.stdin.readline().strip())
""")
    for name, known in (("ann", "ann end"), ("bo", "ann bo end")):
        dut.expect_exact("name? ", timeout=1)
        dut.write(name + "\r")
        dut.write("end")
        dut.expect(f"known: {known}\r\n", timeout=1)
        dut.reset()
    assert "> end\\n" in dut.transcript


@pytest.mark.parametrize("kind", ["simulated", ESP32])
def test_a_loop_that_never_sleeps_meets_the_watchdog_and_ctrl_c(start):
    dut = start("""
print("by the watchdog", machine.reset_cause() == machine.WDT_RESET)
if machine.reset_cause() != machine.WDT_RESET:
    machine.WDT(timeout=500)
while True:
    pass
""")
    dut.expect("by the watchdog False")
    dut.expect_no("by the watchdog", timeout=0.45)
    dut.expect("by the watchdog True", timeout=0.2)
    dut.write(b"\x03")
    dut.expect("KeyboardInterrupt", timeout=0.2)


@pytest.mark.parametrize(("kind", "slept_ms"), [("simulated", 200), (ESP32, 1000)])
def test_a_pins_interrupt_ends_a_light_sleep_only_on_a_pico(start, slept_ms):
    dut = start("""
Pin(4, Pin.IN, Pin.PULL_UP).irq(lambda pin: print("pressed"))
machine.lightsleep(1000)
print("slept", time.ticks_ms())
""")
    dut.wait(0.2)
    dut.press(4)
    assert int(dut.expect(r"pressed\s+slept (\d+)")[1]) == pytest.approx(slept_ms, abs=5)


@pytest.mark.parametrize("kind", ["simulated"])
def test_asyncio_follows_the_boards_clock(start):
    dut = start("""
import asyncio
async def blink():
    while True:
        Pin("LED", Pin.OUT).toggle()
        await asyncio.sleep_ms(50)
async def nap(duration_ms):
    await asyncio.sleep_ms(duration_ms)
    return duration_ms
async def main():
    blinking = asyncio.create_task(blink())
    line = await asyncio.StreamReader(sys.stdin).readline()
    blinking.cancel()
    try:
        await asyncio.wait_for(asyncio.Event().wait(), 0.3)
    except asyncio.TimeoutError:
        print("gave up after", line, await asyncio.gather(nap(50), nap(100)))
asyncio.run(main())
""")
    began_s, before = dut.seconds, len(dut.edges("LED"))
    dut.wait(0.26)
    dut.write("stop")
    dut.expect(r"(?s)gave up after .*stop.*\[50, 100\]", timeout=1)
    rises_s = [at_s - began_s for at_s in dut.edges("LED")[before:]]
    assert rises_s == pytest.approx([0.1, 0.2], abs=0.005)
    assert dut.seconds - began_s == pytest.approx(0.67, abs=0.03)


@on_picos
def test_the_system_names_the_board(start):
    dut = start("import uos\nprint(sys.platform, uos.uname().sysname, uos.uname().machine)")
    dut.expect("rp2 rp2 Raspberry Pi Pico with RP2040", timeout=1)


@pytest.mark.parametrize("kind", ["simulated"])
def test_a_thread_is_refused(start):
    dut = start("import _thread\n_thread.start_new_thread(time.sleep, (1,))")
    dut.expect("a simulated board has no threads", timeout=1)


@pytest.mark.parametrize("kind", [ESP32])
def test_an_esp32_clips_the_sensor_until_it_is_attenuated(start):
    dut = start("""
adc = ADC(34)
time.sleep_ms(800)
print("read", adc.read(), adc.atten(ADC.ATTN_11DB) or adc.read())
""")
    dut.wear(synthetic_wearer(1, 1))
    clipped, attenuated = map(int, dut.expect(r"read (\d+) (\d+)").groups())
    assert (clipped, 1800 < attenuated < 3300) == (4095, True)
