"""The best-scoring acyclic graph, as the algorithms of Itani et al. (2010) need it."""
