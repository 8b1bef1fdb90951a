"""The model for continuous readouts. docs/continuous-model.md states it in equations."""
