"""Simulated and replayed labs."""
