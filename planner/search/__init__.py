"""From a model to a network: the search for structures, their rivals and the verdicts."""
