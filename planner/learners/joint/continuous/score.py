"""The score for continuous readouts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from planner.learners.joint.continuous.cells import Cells
from planner.learners.joint.continuous.fit import ContinuousFit, Workshop
from planner.learners.joint.continuous.mechanisms import Mechanisms
from planner.learners.joint.continuous.moments import Moments
from planner.learners.joint.continuous.nuisances import IDLE, Nuisances, declared_shifts, replicate_scatter
from planner.learners.joint.continuous.reestimate import corrected, reestimated
from planner.learners.joint.continuous.screen import Screen
from planner.learners.joint.continuous.single_wells import response_log_odds
from planner.learners.joint.continuous.sites import choose_sites
from planner.learners.joint.continuous.solver import Solver
from planner.records.measurements import Measurements
from planner.records.panel import Panel
from planner.search.score import Fit, Structure

_NOTABLE_SLOPE_SPREAD = 0.05
_IDLE_SURCHARGE = 2.0
"""An edge out of a variable whose inhibitor changed nothing also claims that the inhibitor failed."""
_UNTRUSTED_SHAPE = 0.01
_CURVE_EVIDENCE = 5.0
_CURVE_EVIDENCE_EACH = 3.0


class ContinuousScore:
    def __init__(
        self, cells: Cells, nuisances: Nuisances, panel: Panel, earlier: Mechanisms | None = None
    ) -> None:
        self.cells, self.nuisances, self.panel = cells, nuisances, panel
        moments = Moments(cells, nuisances, panel.effect_floor)
        planned = panel.assay.cells_per_well if panel.assay else None
        offsets = response_log_odds(cells, panel)
        offsets[list(nuisances.idle_targets())] -= _IDLE_SURCHARGE
        solver = Solver(
            moments, choose_sites(moments, earlier.edge_coefficients() if earlier else {}), offsets
        )
        self.workshop = Workshop(solver, Screen(moments), planned or int(np.median(cells.sizes)), {})

    @classmethod
    def of(cls, measurements: Measurements, panel: Panel) -> ContinuousScore:
        cells = Cells.of(measurements, panel)
        return cls(cells, Nuisances.guessed(cells, panel), panel)

    @property
    def size(self) -> int:
        return len(self.cells.variables)

    def fit(self, structure: Structure, near: Fit | None = None) -> ContinuousFit:
        return ContinuousFit.of(self.workshop, structure, cast(ContinuousFit, near).equations if near else {})

    def estimate(self, structure: Structure, near: Fit) -> float:
        return cast(ContinuousFit, near).estimate(structure)

    def openings(self) -> Sequence[ContinuousScore]:
        return [self]

    def refined(self, fit: Fit) -> ContinuousScore | None:
        old = self.nuisances
        if not old.curved and old.revision == 0 and (curved := self._curved(fit.structure)):
            fit = curved.fit(fit.structure)
        model = cast(ContinuousFit, fit).mechanisms
        new = reestimated(model, self.panel)
        if new.slope_variance > _UNTRUSTED_SHAPE:
            # Curves and heavy tails orient edges by the shape of the noise, which takes a model that fits.
            return ContinuousScore(corrected(model, new), replace(new, curved=False, tails=None), self.panel)
        if old.revision >= 2 and _alike(old, new):
            return None
        return ContinuousScore(corrected(model, new), new, self.panel, model)

    def notes(self, fit: Fit) -> list[str]:
        cells, nuisances, names = self.cells, self.nuisances, self.cells.variables
        by_scale = defaultdict(list)
        for name, scale in sorted(zip(names, cells.scales, strict=True), key=lambda item: item[0]):
            by_scale[scale.name].append(name)
        scales = "; ".join(f"{scale} for {', '.join(own)}" for scale, own in sorted(by_scale.items()))
        shape = "curved" if nuisances.curved else "straight"
        noise = (
            f"Student-t noise ({nuisances.tails:g} degrees of freedom)"
            if nuisances.tails
            else "Gaussian noise"
        )
        notes = [
            f"Transform: {next(iter(by_scale)) if len(by_scale) == 1 else scales}. "
            "Set `transform` in the panel to change it.",
            f"Responses were fitted as {shape}, with {noise}.",
        ]
        if cells.sizes.max() > 1 and replicate_scatter(cells)[1] < 2:
            notes.append(
                "Too few wells are replicates, so the variation between wells was borrowed from "
                "what the network leaves unexplained."
            )
        if (spread := nuisances.slope_variance**0.5) > _NOTABLE_SLOPE_SPREAD:
            notes.append(
                f"Correlations differ between wells by {spread:.2f} more than the network explains, "
                f"so a well counts as at most {spread**-2:.0f} cells."
            )
        if cells.missing.any():
            notes.append(
                f"{cells.missing.mean():.1%} of the readings were missing, and the rest count for less."
            )
        return notes + sorted(self._reagent_notes(fit.structure))

    def _reagent_notes(self, structure: Structure) -> list[str]:
        cells, names, notes = self.cells, self.cells.variables, []
        found = defaultdict(list)
        for name, shifts, declared in zip(
            names, self.nuisances.shifts, declared_shifts(cells, self.panel), strict=True
        ):
            for reagent in set(shifts).difference(declared).intersection(cells.reagents):
                found[reagent].append(name)
        for reagent, targets in found.items():
            also = " also" if self.panel.reagents[reagent].targets else ""
            notes.append(f"{reagent}{also} acts directly on {', '.join(sorted(targets))}.")
        for (reagent, j), inhibition in self.nuisances.inhibitions.items():
            if inhibition == IDLE and any(j in parents for parents in structure.parents):
                notes.append(f"{reagent} did nothing to {names[j]}: its children follow it as before.")
        for (reagent, j), knockdown in self.nuisances.knockdowns.items():
            if knockdown.passed > 0 and structure.parents[j]:
                notes.append(
                    f"Under {reagent}, {names[j]} still follows its parents, so no loop was cut there."
                )
        return notes

    def _curved(self, structure: Structure) -> ContinuousScore | None:
        """The score with curved responses, if some fitted or missing edge clearly calls for them."""
        curved = ContinuousScore(self.cells, replace(self.nuisances, curved=True), self.panel)
        ours, theirs = self.fit(structure), curved.fit(structure)
        gains = np.array(
            [theirs.equations[j].evidence - ours.equations[j].evidence for j in range(self.size)]
        )
        missing = theirs.edge_gains() - np.maximum(ours.edge_gains(), 0) - np.log(self.size)
        for edge in structure.edges():
            missing[edge] = 0
        gains = np.maximum(gains * [j not in ours.looped for j in range(self.size)], missing.max(axis=0))
        evidence = max(np.maximum(gains - _CURVE_EVIDENCE_EACH, 0).sum(), theirs.evidence - ours.evidence)
        return curved if evidence > _CURVE_EVIDENCE else None


def _alike(old: Nuisances, new: Nuisances) -> bool:
    pairs = zip(old.knockdowns.values(), new.knockdowns.values(), strict=True)
    return (
        (old.shifts, old.tails, old.idle_targets()) == (new.shifts, new.tails, new.idle_targets())
        and abs(old.slope_variance - new.slope_variance) < 0.001 + 0.3 * old.slope_variance
        and all(abs(before.passed - after.passed) < 0.2 for before, after in pairs)
        and bool(np.allclose(old.well_variance, new.well_variance, rtol=0.5, atol=0.05))
    )
