"""A large screen at a scale that can be simulated many times: fewer genes, with as many cells for each."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from planner.records.panel import Panel
from planner.simulation.own_panel import targeted

_MOST_GENES, _FEWEST_GENES = 200, 50
_MOST_COUNTS = 20_000_000


@dataclass(frozen=True)
class Miniature:
    """The real screen has `genes` times the genes of `panel`, and `guides` times its guides and wells."""

    panel: Panel
    genes: float = 1.0
    guides: float = 1.0

    @classmethod
    def of(cls, panel: Panel, wells: int) -> Miniature:
        """A screen that is small enough with these `wells`, or any other panel, stays as it is."""
        assert panel.assay and panel.assay.cells_per_well and panel.budget
        size = len(panel.nodes)
        affordable = sqrt(_MOST_COUNTS / (wells * panel.assay.cells_per_well * size))
        share = max(_FEWEST_GENES / size, min(_MOST_GENES / size, affordable))
        if not panel.is_screen or share >= 1:
            return cls(panel)
        kept = _sample(panel, share)
        shelf = {name: guide for name, guide in panel.reagents.items() if kept.issuperset(guide.targets)}
        guides = len(panel.reagents) / len(shelf) if shelf else 1.0
        budget = panel.budget.model_dump(exclude_none=True)
        budget |= {key: ceil(budget[key] / guides) for key in ("wells", "wells_per_batch") if key in budget}
        small = {
            "readout": panel.readout,
            "variables": [name for name in panel.variables if name in kept],
            "unmeasured": [name for name in panel.unmeasured if name in kept],
            "reagents": shelf,
            "assay": panel.assay.model_copy(update={"stimulus": {}}),
            "budget": budget | {"money": panel.budget.money and panel.budget.money / guides},
            "design": {
                "min_replicates": panel.design.min_replicates,
                "controls_per_batch": ceil(panel.design.controls_per_batch / guides),
            },
            "min_effect": panel.min_effect,
        }
        return cls(Panel.from_mapping(small), size / len(kept), guides)


def _sample(panel: Panel, share: float) -> set[str]:
    """That share of the nodes of each kind, measured or not and with a guide or not."""
    targets, unmeasured = targeted(panel), set(panel.unmeasured)
    kinds: dict[tuple[bool, bool], list[str]] = {}
    for name in panel.nodes:
        kinds.setdefault((name in targets, name in unmeasured), []).append(name)
    return {
        names[place]
        for names in kinds.values()
        for place in np.linspace(0, len(names) - 1, max(1, round(share * len(names)))).astype(int)
    }
