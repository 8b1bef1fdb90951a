"""The family of models for discrete readouts: one table for each variable, shared by all conditions."""
