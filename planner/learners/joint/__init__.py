"""The default learner: one network from all conditions."""
