"""A heart-rate monitor for a Pico and an AD8232. It needs nothing but MicroPython."""

import time

from machine import ADC, Pin

ecg, lead_off, led = ADC(26), Pin(14, Pin.IN), Pin("LED", Pin.OUT)

print("ready")
while True:
    print("lead off")
    while lead_off.value():
        time.sleep_ms(100)
    time.sleep_ms(400)  # the amplifier is coming off its rail
    recent, steepest, beats = [ecg.read_u16()] * 4, 4000, []
    due = beat_at = time.ticks_ms()
    while not lead_off.value():
        due = time.ticks_add(due, 5)
        time.sleep_ms(max(0, time.ticks_diff(due, time.ticks_ms())))
        recent.append(ecg.read_u16())
        slope = abs(recent[-1] - recent.pop(0))  # over 20 ms, which cancels 50 Hz hum
        steepest = max(slope, steepest - steepest // 500)
        if time.ticks_diff(due, beat_at) > 250:  # no heart beats again sooner
            led.off()
            if slope > steepest * 6 // 10:
                led.on()
                beat_at, beats = due, beats[-4:] + [due]  # noqa: RUF005
                print("beat")
                if len(beats) == 5:
                    print("bpm", 4 * 60_000 // time.ticks_diff(due, beats[0]))
    led.off()
