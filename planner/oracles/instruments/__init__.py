"""Instruments: from the levels in cells to the readings in a file."""
