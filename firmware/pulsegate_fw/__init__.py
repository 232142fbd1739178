"""Pulsegate firmware: recognises a wearer by their heartbeat, on stock MicroPython."""
