"""What one state of a campaign's data says. Each step is taken only when asked for, and only once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from planner.campaign.journal import Journal
from planner.campaign.ledger import Ledger
from planner.errors import MissingConditionsError
from planner.learners.methods import Learner
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.network import Edge, Network
from planner.records.panel import Panel
from planner.records.states import gather
from planner.records.wording import listing

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Verdicts:
    """A network without its fitted model, as it is stored."""

    edges: tuple[Edge, ...]
    method: str
    notes: tuple[str, ...]
    has_model: bool


class Reading:
    """It is also the learner that strategies see, so that they share the campaign's one fit."""

    def __init__(self, journal: Journal, ledger: Ledger, learner: Learner, method: Callable[[], str]) -> None:
        self.revision, self.panel = ledger.revision, ledger.panel
        self._journal, self._learner, self._method = journal, learner, method
        self._arrivals = [pair for pair in ledger.corrected() if not ledger.ruled(pair[1].sample, "exclude")]
        self._restored = {sample for sample in ledger.rulings if ledger.ruled(sample, "restore")}
        self.fitted: Network | None = None

    def __call__(self, measurements: Measurements, panel: Panel) -> Network:
        if measurements is not self.usable or panel is not self.panel:
            return self._learner(measurements, panel)
        if self.fitted is None:
            self.fitted = self._fit()
        return self.fitted

    @cached_property
    def _measured(self) -> Measurements:
        measured = gather(self.panel.variables, self._journal.wells(self._arrivals))
        if self.panel.readout == "discrete" and measured.states is None:
            return replace(measured, states=((),) * len(measured.variables))
        return measured

    def findings(self) -> tuple[Finding, ...]:
        def work() -> tuple[Finding, ...]:
            from planner.quality.checks import check

            return tuple(overruled(check(self._measured, self.panel), self._restored))

        return (
            self._journal.derive("findings", self.revision, tuple[Finding, ...], work)
            if self._arrivals
            else ()
        )

    @cached_property
    def usable(self) -> Measurements:
        from planner.quality.checks import usable

        return usable(self._measured, self.findings())

    def network(self) -> Network:
        def work() -> Verdicts:
            network = self(self.usable, self.panel)
            return Verdicts(network.edges, network.method, network.notes, network.model is not None)

        verdicts = self._journal.derive("network", self.revision, Verdicts, work)
        model = self if verdicts.has_model else None
        return self.fitted or Network(
            self.panel.variables, verdicts.edges, verdicts.method, verdicts.notes, model
        )

    def tally(self) -> tuple[int, int, int]:
        """How many directed edges are present, unknown and absent."""

        def work() -> tuple[int, int, int]:
            counts = Counter(edge.status for edge in self.network().edges if edge.kind == "directed")
            return counts["present"], counts["unknown"], counts["absent"]

        return self._journal.derive(f"tally {self.revision}", self.revision, tuple[int, int, int], work)

    def predict(self, condition: str | Iterable[str]) -> pd.DataFrame:
        """A stored network has no model, so it is fitted again here."""
        return self(self.usable, self.panel).predict(condition)

    def _fit(self) -> Network:
        if not self.usable.wells:
            return self._unlearned("No usable results are in yet.")
        try:
            return with_notes(self._learner(self.usable, self.panel), self.findings())
        except MissingConditionsError as error:
            return self._unlearned(str(error))

    def _unlearned(self, why: str) -> Network:
        known = [Edge(a, b, "directed", "present", 1.0) for a, b in self.panel.prior.required]
        known += [Edge(a, b, "directed", "absent", 0.0) for a, b in self.panel.prior.forbidden]
        return Network.from_edges(self.panel.variables, known, self._method(), [why])


def with_notes(network: Network, findings: Iterable[Finding]) -> Network:
    """The network, saying what it was not learned from."""
    notes = (f"Set aside: {finding.message}" for finding in findings if finding.set_aside)
    return replace(network, notes=(*network.notes, *notes))


def overruled(findings: Iterable[Finding], restored: set[str]) -> Iterator[Finding]:
    """The findings, with none setting aside a well that the user restored."""
    for finding in findings:
        kept = tuple(sample for sample in finding.samples if sample in restored)
        if not (finding.set_aside and kept):
            yield finding
            continue
        if rest := tuple(sample for sample in finding.samples if sample not in restored):
            yield replace(finding, samples=rest)
        yield replace(
            finding,
            samples=kept,
            set_aside=False,
            message=f"Restored {listing(kept)} despite: {finding.message}",
        )
