"""Recordings, data sets, training and evaluation, all through the firmware's own source."""

from pulsegate_models import runtime

runtime.install()
