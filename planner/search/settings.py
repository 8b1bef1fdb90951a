"""The numbers that steer the guided search. Gains and margins are in nats of log posterior."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    improvement: float = 0.3
    """Evidence is only this exact, so a smaller gain is no reason to move."""
    window: float = 7.0
    """A rival further behind changes no confidence by a thousandth."""
    plateau: float = 4.0
    """A rival this close may lead to others that no change of the best structure reaches."""
    plausible: float = 2.5
    """A rival that only adds links is fitted if it is this close; beyond, the quadratic judges it well."""
    trust_in_turns: float = 0.3
    """Reversing an edge is a long way, on which the quadratic overstates the loss about threefold."""
    long_shots: float = 0.6
    """Until this share of the work is done, turns from up to twice the window away are fitted too."""
    surprise: float = 40.0
    doubt: float = 3.0
    """When dropping a link costs `surprise` more than promised, like proposals are put back by this."""
    worth_refining: float = 15.0
    """A smaller gain hardly changes how much things vary."""
    repair_steps: tuple[int, int] = (2, 4)
    """Toggles that may follow a kick, while the structure is plain and afterwards."""
    growth_steps: int = 12
    """A step gives each node one more parent, so this is beyond any sparse network."""
    regrowth_steps: int = 4
    """Tangled nodes seldom have more parents than this."""
    weakest_companion: float = 0.1
    """A gain under this share of the best one is often an echo of it."""
    rewirings: int = 3
    """The first works from the prior's reagents, the second from fitted ones, and the third untangles."""
    equations_per_node: int = 200
    """The work of one rewiring; a sparse network settles in a third of it."""
    longest_turn: int = 3
    """Edges turned in a row. Longer chains without a reagent or a collider are rare."""
    loop_slack: float = 100.0
    """What a turn may win back once the other slopes of its loop have followed."""
    regrowths: int = 2
    regrown_neighbours: int = 6
    """How often a tangle is grown anew, and how many nodes around it."""
    candidates: int = 320
    candidates_per_node: int = 5
    """The links that are weighed jointly: all of a usual panel, since the cost grows as their square."""
    view_rounds: float = 3.0
    """What an expansion and its proposals cost, in rounds of a fit."""
    least_work: float = 3000.0
    most_work: float = 9000.0
    work_per_node: float = 40.0
    overtime: float = 3.5
    """A large network may take this many times its work while changes still promise a clear gain."""
    final_share: float = 0.5
    """A usual panel gets a few seconds; where there are many cells, half as much again on all of them."""

    def work(self, nodes: int) -> float:
        return min(max(self.least_work, self.work_per_node * float(nodes) ** 1.5), self.most_work)


SETTINGS = Settings()
