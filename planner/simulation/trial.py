"""A whole campaign against an oracle, through the same calls that a user makes."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib import import_module

from threadpoolctl import threadpool_limits

from planner.campaign.campaign import Campaign
from planner.design.strategy import Strategy
from planner.errors import InputError
from planner.learners.methods import Learner
from planner.oracles.oracle import Oracle
from planner.progress import listening
from planner.records.batch import Batch
from planner.simulation.ceiling import Ceiling
from planner.simulation.loop_scoring import loop_results
from planner.simulation.scoring import Score, score
from planner.simulation.world import World


@dataclass(frozen=True)
class Trial:
    """A finished campaign and its score. `steps` are the wells spent and the score after each batch."""

    campaign: Campaign
    score: Score
    steps: tuple[tuple[int, Score], ...] = ()
    loops: dict[str, int] = field(default_factory=dict)

    def summary(self) -> dict[str, float]:
        """The score, and what was spent on it."""
        wells = [well for batch in self.campaign.batches for well in batch.wells]
        return (
            asdict(self.score)
            | self.loops
            | {
                "wells": len(wells),
                "batches": len(self.campaign.batches),
                "conditions": len({well.condition for well in wells}),
                "cost": self.campaign.panel.outlay([well.condition for well in wells]),
            }
        )


def play(campaign: Campaign, lab: Oracle) -> Iterator[Batch]:
    """Run the campaign to its end, yielding each batch once its results are in."""
    while batch := campaign.ask():
        campaign.tell(lab.run(batch), close=True)
        yield batch


def campaign_in(world: World, strategy: str | Strategy, seed: int, learner: Learner | None) -> Campaign:
    if isinstance(strategy, Ceiling):
        if world.panel.is_screen:
            raise InputError("The ceiling cannot plan a screen. Choose `adaptive`, `singles` or `random`.")
        strategy = replace(strategy, truth=world.truth)
    return Campaign(world.panel, strategy=strategy, seed=seed, learner=learner)


def run_trial(
    world: World,
    strategy: str | Strategy = "adaptive",
    seed: int = 0,
    learner: Learner | None = None,
    every_batch: bool = False,
) -> Trial:
    """Run a world's campaign to its end, and score it.

    Linear algebra keeps to one thread, so rounding, and with it every choice, is the same in any worker.

    Parameters
    ----------
    world
        The panel, the lab that answers, and the truth to score against.
    strategy, seed, learner
        As for `Campaign`.
    every_batch
        Also score after each batch, in `steps`.

    Examples
    --------
    >>> from planner.simulation.world import build_world
    >>> run_trial(build_world(size=3, wells=12), "random").summary()["wells"]
    12
    """
    import_module("scipy.linalg")  # the limit only reaches libraries that are already loaded
    with threadpool_limits(1), listening(None):
        campaign = campaign_in(world, strategy, seed, learner)
        steps = tuple(
            (sum(map(len, campaign.batches)), score(campaign.network(), world.truth))
            for _ in play(campaign, world.lab)
            if every_batch
        )
        network = campaign.network()
        return Trial(
            campaign, score(network, world.truth), steps, loop_results(network, world.truth, world.panel)
        )
