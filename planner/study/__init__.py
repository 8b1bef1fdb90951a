"""Simulation studies on Hydra and joblib."""
