"""A hardware-in-the-loop rig: boards real and virtual, stimulus, faults, and a pytest plugin."""
