"""Training, quantisation and export. Needs the `train` extra."""
