"""What one state of a campaign's data says. Each step is taken only when asked for, and only once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from planner.campaign.journal import Journal
from planner.campaign.ledger import Ledger
from planner.errors import MissingConditionsError
from planner.learners.methods import Learner, learner_named
from planner.records.condition import Condition
from planner.records.finding import Finding
from planner.records.measurements import Measurements, Well
from planner.records.network import Difference, DoseCurve, Draws, Edge, Input, Loop, Model, Network, OpenRoute
from planner.records.pair_table import PairTable
from planner.records.panel import Panel
from planner.records.provenance import omission_notes
from planner.records.states import gather
from planner.records.times import STEADY
from planner.records.wording import listing

if TYPE_CHECKING:
    import pandas as pd

    from planner.learners.joint.learn import StoredModel


@dataclass(frozen=True)
class Verdicts:
    """A network without its fitted model, as it is stored."""

    edges: tuple[Edge, ...]
    method: str
    notes: tuple[str, ...]
    unmeasured: tuple[str, ...]
    open_routes: tuple[OpenRoute, ...]
    inputs: tuple[Input, ...]
    dose_curves: tuple[DoseCurve, ...]
    differences: tuple[Difference, ...]
    blocks: dict[str, tuple[Edge, ...]]
    checked_loops: tuple[Loop, ...]
    unlisted: PairTable | None
    has_model: bool

    @classmethod
    def of(cls, network: Network) -> Verdicts:
        kept = {name: getattr(network, name) for name in cls.__annotations__ if name != "has_model"}
        return cls(**kept, has_model=network.model is not None)

    def network(self, variables: tuple[str, ...], model: Model | None) -> Network:
        kept = {name: value for name, value in vars(self).items() if name != "has_model"}
        return Network(variables, model=model, **kept)


class Reading:
    """It is also the learner that strategies see, so that they share the campaign's one fit."""

    def __init__(
        self, journal: Journal, ledger: Ledger, learner: Callable[[], Learner], method: Callable[[], str]
    ) -> None:
        self.revision, self.panel = ledger.revision, ledger.panel
        self._journal, self._learner, self._method = journal, learner, method
        # A journal keeps one value of each name, and a look at the past must not displace the present.
        self._kept = journal if ledger.revision == journal.ledger.revision else Journal()
        self._lasting_name = f"model {self.revision}"
        self._arrivals = [pair for pair in ledger.corrected() if not ledger.ruled(pair[1].sample, "exclude")]
        self._restored = {sample for sample in ledger.rulings if ledger.ruled(sample, "restore")}
        self.modelled = False
        """Whether a strategy or the advice has asked for the network with its model."""

    def __call__(self, measurements: Measurements, panel: Panel) -> Network:
        if measurements is not self.usable or panel is not self.panel:
            return self._learner()(measurements, panel)
        self.modelled, verdicts = True, self._verdicts
        return verdicts.network(panel.variables, self._model if verdicts.has_model else None)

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
            self._kept.derive("findings", self.revision, tuple[Finding, ...], work) if self._arrivals else ()
        )

    @cached_property
    def usable(self) -> Measurements:
        from planner.quality.checks import usable

        return usable(self._measured, self.findings())

    def network(self) -> Network:
        """Its model is restored only if it is asked to predict."""
        return self._verdicts.network(self.panel.variables, self if self._verdicts.has_model else None)

    @property
    def measurements(self) -> Measurements:
        return self.usable

    def model(self) -> Model | None:
        """An earlier state is not learned again if its model was kept."""
        return self._model if self._recall_model(self._lasting_name) or self._verdicts.has_model else None

    def keep_model(self) -> None:
        """Keep the model, if one was learned, so that it can be checked on the wells that come later."""
        if stored := self._recall_model("model"):
            self._journal.derive(self._lasting_name, self.revision, type(stored), lambda: stored)

    def tally(self) -> tuple[int, int, int]:
        """How many directed edges are present, unknown and absent."""
        return self._tally(self.network)

    def predict(
        self, condition: str | Iterable[str], block: str | None = None, time: float = STEADY
    ) -> pd.DataFrame:
        return self._learned_model().predict(condition, block, time)

    def draw(
        self, conditions: Sequence[Condition], block: str | None = None, times: Sequence[float] | None = None
    ) -> Draws:
        return self._learned_model().draw(conditions, block, times)

    def _learned_model(self) -> Model:
        model = self(self.usable, self.panel).model
        assert model
        return model

    def _tally(self, network: Callable[[], Network]) -> tuple[int, int, int]:
        def work() -> tuple[int, int, int]:
            own = network()
            return own.count("present"), own.count("unknown"), own.count("absent")

        return self._journal.derive(f"tally {self.revision}", self.revision, tuple[int, int, int], work)

    @cached_property
    def _verdicts(self) -> Verdicts:
        def work() -> Verdicts:
            network = self._learned
            # Later commands need the model, and the history needs the tally, so neither is left to relearn.
            if network.model is not None:
                self._stored_model()
            self._tally(lambda: network)
            return Verdicts.of(network)

        return self._kept.derive("network", self.revision, Verdicts, work)

    @cached_property
    def _model(self) -> Model | None:
        """Restored even if it was just learned, so that a plan does not depend on which command searched."""
        from planner.learners.joint.learn import restore_joint

        stored = self._stored_model()
        if stored is None:
            return self._learned.model
        return restore_joint(self.usable, self.panel, stored)

    def _stored_model(self) -> StoredModel | None:
        """None for any other learner, even one that wraps `joint`, as it may have changed the data."""
        from planner.learners.joint.learn import store_joint, stored_kind

        if self._learner() is not learner_named("joint"):
            return None
        name = "model" if self._kept is self._journal else self._lasting_name
        return self._journal.derive(
            name, self.revision, stored_kind(self.panel), lambda: store_joint(self._learned)
        )

    def _recall_model(self, name: str) -> StoredModel | None:
        from planner.learners.joint.learn import stored_kind

        stored: StoredModel | None = self._journal.recall(name, self.revision, stored_kind(self.panel))
        return stored

    @cached_property
    def _learned(self) -> Network:
        if not self.usable.wells:
            return self._unlearned("No usable results are in yet.")
        try:
            return with_notes(self._learner()(self.usable, self.panel), self.findings(), self._measured.wells)
        except MissingConditionsError as error:
            return self._unlearned(str(error))

    def _unlearned(self, why: str) -> Network:
        known = [Edge(a, b, "directed", "present", 1.0) for a, b in self.panel.prior.required]
        known += [Edge(a, b, "directed", "absent", 0.0) for a, b in self.panel.prior.forbidden]
        unlisted = PairTable.blank(len(self.panel.nodes)) if self.panel.is_screen else None
        return Network.from_edges(
            self.panel.variables,
            known,
            self._method(),
            [why],
            unmeasured=self.panel.unmeasured,
            unlisted=unlisted,
        )


def with_notes(network: Network, findings: Iterable[Finding], wells: Iterable[Well]) -> Network:
    """The network, saying what it was not learned from."""
    notes = (f"Set aside: {finding.message}" for finding in findings if finding.set_aside)
    left_out = omission_notes(well.provenance for well in wells)
    return replace(network, notes=(*network.notes, *left_out, *notes))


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
