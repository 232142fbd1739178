"""Runs a fully int8 .tflite model, with the results of TFLite Micro."""
