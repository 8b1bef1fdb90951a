"""Continuous mechanisms: each variable is a sum of responses to its parents, plus noise."""
