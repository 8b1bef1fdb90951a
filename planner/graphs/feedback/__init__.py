"""The cheapest set of nodes that meets every loop: reduce, anneal, bound, then solve exactly."""
