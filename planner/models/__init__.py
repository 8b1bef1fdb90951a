"""Generative models of measurements: what a structure predicts, and how well that fits."""
