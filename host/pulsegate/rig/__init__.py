"""Boards to test with."""
