"""From a cell's transcripts to the counts that a sequencer reports."""

from dataclasses import dataclass

import numpy as np

from planner.arrays import Floats, Ints


@dataclass(frozen=True)
class Sequencer:
    """`typical` are the genes' counts at rest, and `unmodelled` the share of a library that others fill.

    A cell's library does not depend on its transcripts, so when one gene rises all others seem to fall.
    """

    typical: Floats
    unmodelled: float
    library_sd: float

    def counts(self, transcripts: Floats, rng: np.random.Generator) -> Ints:
        """[cell, gene], with a last column for all unmodelled genes together."""
        library = self.typical.sum() / (1 - self.unmodelled)
        amounts = np.column_stack(
            [transcripts * self.typical, np.full(len(transcripts), self.unmodelled * library)]
        )
        depth = library * rng.lognormal(0, self.library_sd, len(amounts))
        return np.asarray(rng.poisson(amounts * (depth / amounts.sum(axis=1))[:, None]))
