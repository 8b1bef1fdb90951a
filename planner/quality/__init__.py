"""Checks that an experiment worked."""
