"""A campaign: ask for a batch, run it, tell the results, until there is nothing more to ask."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from planner.campaign.amendments import amendments, withdrawal
from planner.campaign.batch_files import refuse_other_sheets, retiring, write_batch_folder
from planner.campaign.journal import Journal
from planner.campaign.ledger import Amendment, Ledger, Start
from planner.campaign.panel_limits import check_change, check_learnable, check_panel, check_replicable
from planner.campaign.reading import Reading
from planner.campaign.store import Store
from planner.design.strategy import STRATEGIES, Situation, Stop, Strategy, strategy_named
from planner.errors import InputError
from planner.learners.methods import Learner, learner_named
from planner.progress import track
from planner.records.advice import Advice
from planner.records.batch import Batch, PlannedWell
from planner.records.condition import condition_name
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.provenance import omission_notes
from planner.records.self_check import SelfCheck

if TYPE_CHECKING:
    from planner.formats.results import Data, File


@dataclass(frozen=True)
class Milestone:
    """The wells spent by the end of a batch, and the directed edges of each status then."""

    batch: int
    wells: int
    present: int
    unknown: int
    absent: int


class Campaign:
    """A panel with its batches and results so far.

    Made directly it lives in memory; `create` and `open` keep it in a folder.

    Parameters
    ----------
    panel
        With its `assay` and `budget`.
    strategy
        `adaptive`, `itani`, `singles`, `random`, `separating`, or a `Strategy` of your own.
    seed
        The same seed and results give the same batches.
    learner
        Takes the place of the strategy's own method.

    Examples
    --------
    >>> import planner
    >>> from planner.simulation.world import build_world
    >>> world = build_world(size=3, wells=12, batches=2)  # a simulated lab, in place of yours
    >>> campaign = planner.Campaign(world.panel, "random")
    >>> while batch := campaign.ask():
    ...     findings = campaign.tell(world.lab.run(batch))
    >>> len(campaign.measurements()), campaign.network().variables
    (12, ('X1', 'X2', 'X3'))
    """

    def __init__(
        self,
        panel: Panel,
        strategy: str | Strategy = "adaptive",
        seed: int = 0,
        learner: Learner | None = None,
    ) -> None:
        start = _start(panel, strategy, seed, learner)
        self._attach(Journal(), None if isinstance(strategy, str) else strategy, learner)
        with self._journal.changing() as (_, change):
            change += [start, panel]

    @classmethod
    def create(
        cls, folder: str | PathLike[str], panel: Panel, strategy: str | Strategy = "adaptive", seed: int = 0
    ) -> Campaign:
        """Start a campaign that is stored as it goes.

        Parameters
        ----------
        folder
            Gets the store, and a folder of sheets for each batch. It must not hold a campaign yet.
        panel, strategy, seed
            As for `Campaign`.

        Examples
        --------
        >>> from planner.simulation.world import build_world
        >>> batch = Campaign.create("mapk", build_world(size=3).panel, "singles").ask()
        >>> Campaign.open("mapk").pending == batch
        True
        """
        start = _start(panel, strategy, seed)
        check_replicable(panel)
        store = Store(Path(folder))
        if not store.path.exists():
            refuse_other_sheets(Path(folder), "batch-*", "withdrawn-*")
        with store.creating() as transaction:
            transaction.append(0, start, None)
            transaction.append(1, panel, None)
        return cls.open(folder, None if isinstance(strategy, str) else strategy)

    @classmethod
    def open(cls, folder: str | PathLike[str], strategy: Strategy | None = None) -> Campaign:
        """Go on with a stored campaign; see `create` for an example.

        Parameters
        ----------
        folder
            As given to `create`.
        strategy
            A folder holds no code, so a strategy of your own is passed again here.
        """
        campaign = cls.__new__(cls)
        campaign._attach(Journal(Store(Path(folder))), strategy, None)
        name = campaign.strategy_name
        if strategy is not None and type(strategy).__name__ != name:
            raise InputError(f"{folder}: its strategy is {name!r}. Open it with that one, or with none.")
        return campaign

    def _attach(self, journal: Journal, strategy: Strategy | None, learner: Learner | None) -> None:
        self._journal, self._own_strategy, self._own_learner = journal, strategy, learner
        self._last_reading: Reading | None = None

    @property
    def folder(self) -> Path | None:
        return self._journal.store.path.parent if self._journal.store else None

    @property
    def panel(self) -> Panel:
        return self._journal.ledger.panel

    @property
    def seed(self) -> int:
        return self._journal.ledger.start.seed

    @property
    def strategy_name(self) -> str:
        return self._journal.ledger.start.strategy

    @property
    def batches(self) -> tuple[Batch, ...]:
        return self._journal.ledger.batches

    @property
    def pending(self) -> Batch | None:
        """The batch that still waits for results."""
        return self._journal.ledger.pending

    @property
    def stop_reason(self) -> str | None:
        """Why `ask` gave no batch, until something changes."""
        reason: str | None = self._journal.recall("stop", len(self._journal.ledger.entries), str)
        return reason

    def arrivals(self) -> dict[str, int]:
        """Every well whose results are in, usable or not, with the number of the entry that holds them."""
        return {sample: number for sample, (number, _) in self._journal.ledger.arrivals.items()}

    def unplanned(self) -> list[str]:
        """The wells that are in and that no batch asked for, which further lanes of a guide are not."""
        return self._journal.ledger.unplanned()

    def times_read(self) -> list[float]:
        """The time of every well whose results are in, usable or not."""
        return [arrival.time for _, arrival in self._journal.ledger.arrivals.values()]

    def left_out(self, samples: Iterable[str]) -> list[str]:
        """What the files that brought these wells held, and their readers did not take."""
        arrivals = self._journal.ledger.arrivals
        return omission_notes(arrivals[sample][1].provenance for sample in samples)

    def missing(self, batch: Batch) -> list[PlannedWell]:
        """The wells of `batch` with no results: awaited if it is pending, else failed."""
        return self._journal.ledger.missing(batch)

    def ask(self) -> Batch | None:
        """The pending batch, else a new one, else None with a `stop_reason`."""
        while not self.pending and not self.stop_reason:
            self._plan()
        if (batch := self.pending) and self.folder:
            write_batch_folder(batch, self._journal.ledger, self.folder)
        return batch

    def tell(
        self, results: Data | None, close: bool = False, replace: bool = False, samples: File | None = None
    ) -> tuple[Finding, ...]:
        """Take in results, all or nothing, and give what the checks find in all results so far.

        Parameters
        ----------
        results
            A DataFrame, a file or several files, with `sample` and a column for each variable. A screen's
            cells may have their guide in place of `sample`.
        close
            Mark the pending batch's missing wells failed.
        replace
            Let in results that differ from those on record.
        samples
            A sample sheet that says which well each file is.

        Examples
        --------
        >>> from planner.simulation.world import build_world
        >>> world = build_world(size=3, wells=12)
        >>> campaign = Campaign(world.panel, "singles")
        >>> batch = campaign.ask()
        >>> table = world.lab.run(batch)
        >>> findings = campaign.tell(table[table["sample"] != batch.wells[0].sample], close=True)
        >>> campaign.pending, len(campaign.missing(batch))
        (None, 1)
        """
        self._take_in(results, close, replace, samples)
        return self.findings()

    def _take_in(self, results: Data | None, close: bool, replace: bool, samples: File | None) -> None:
        """Results that are in already are let go on return, before the checks load the stored ones."""
        from planner.campaign.intake import Intake
        from planner.campaign.screen_intake import ScreenIntake
        from planner.formats.results import read_results

        nothing = results is None or (close and getattr(results, "empty", False))
        wells = [] if nothing else read_results(results, self.panel, samples)
        with self._journal.changing() as (ledger, change):
            intake = ScreenIntake if ledger.panel.is_screen else Intake
            change += intake(self._journal, replace).news(wells, close)

    def exclude(self, samples: str | Iterable[str], reason: str) -> None:
        """Leave wells out of all learning. They still count as spent.

        Parameters
        ----------
        samples
            The id of a well, or several.
        reason
            Kept in the `record`, and shown in the report.
        """
        self._amend(samples, Amendment("exclude", "", reason))

    def restore(self, samples: str | Iterable[str], reason: str) -> None:
        """Learn from wells again, whether they were excluded or a check set them aside.

        Parameters
        ----------
        samples, reason
            As for `exclude`.
        """
        self._amend(samples, Amendment("restore", "", reason))

    def correct(self, samples: str | Iterable[str], reagents: str | Iterable[str], reason: str) -> None:
        """Say what wells really held.

        Parameters
        ----------
        samples, reason
            As for `exclude`.
        reagents
            The condition, as `a+b`, `control` or a collection of names.
        """
        self._amend(samples, Amendment("correct", "", reason, condition_name(self.panel.condition(reagents))))

    def record(self) -> list[Amendment]:
        """Every exclusion, restoration and correction, oldest first."""
        return [entry for entry in self._journal.ledger.entries if isinstance(entry, Amendment)]

    def update_panel(self, panel: Panel) -> None:
        """Change pins, vetoes, focus, budget, times, prior or reagents for batches still to be planned."""
        with self._journal.changing() as (ledger, change):
            check_panel(panel)
            check_change(panel, ledger)
            if not self._own_learner and (self._own_strategy or self.strategy_name in STRATEGIES):
                check_learnable(panel, self._method())
            change += [] if panel == ledger.panel else [panel]

    def withdraw(self) -> None:
        """Take back the pending batch, which was not run. It spends nothing, and its ids are retired."""
        with ExitStack() as moves, self._journal.changing() as (ledger, change):
            change.append(ending := withdrawal(ledger))
            if self.folder:
                moves.enter_context(retiring(ending.batch, self.folder))

    def findings(self) -> tuple[Finding, ...]:
        """What the checks find in the results so far."""
        return self._reading().findings()

    def measurements(self) -> Measurements:
        """The usable wells."""
        return self._reading().usable

    def network(self) -> Network:
        """The network so far, with a verdict on each edge."""
        return self._reading().network()

    def situation(self) -> Situation:
        """What a strategy would be shown now."""
        reading = self._reading()
        return Situation(reading.panel, reading.usable, self.batches, self.seed, reading)

    def advice(self) -> Advice:
        """The breakers, the descendants and the open questions."""

        def work() -> Advice:
            from planner.design.advice import advise

            return advise(self.situation())

        return self._journal.derive("advice", self._journal.ledger.revision, Advice, work)

    def self_check(self) -> SelfCheck:
        """How well the model predicted unseen wells, and the readings that it cannot explain."""
        ledger = self._journal.ledger

        def work() -> SelfCheck:
            from planner.campaign.self_check import self_check

            return self_check(ledger, self._reading)

        if self.network().model is None:
            return SelfCheck()
        return self._journal.derive("self-check", ledger.revision, SelfCheck, work)

    def history(self) -> tuple[Milestone, ...]:
        """Each finished batch, as it stood when the next was planned; the last, as it stands now."""
        ledger = self._journal.ledger
        milestones, wells = [], 0
        for batch in track(ledger.batches[: -1 if ledger.pending else None], "Reading earlier batches"):
            last = batch is ledger.batches[-1]
            then = ledger if last else Ledger(ledger.entries[: ledger.planned_at[batch.number + 1]])
            wells += len(batch)
            milestones.append(Milestone(batch.number, wells, *self._reading(then).tally()))
        return tuple(milestones)

    def _plan(self) -> None:
        """Planning is slow, so others may write meanwhile; then the plan is stale and is dropped."""
        from planner.design.layout import lay_out
        from planner.design.limits import check_proposal, spent_reason

        state = len(self._journal.ledger.entries)
        situation, reading = self.situation(), self._reading()
        spent = spent_reason(situation)
        proposal = Stop(spent) if spent else self._strategy().propose(situation)
        if isinstance(proposal, Stop):
            self._journal.derive("stop", state, str, lambda: proposal.reason or "The strategy stopped.")
        else:
            check_proposal(situation, proposal)
            withdrawn = (well for batch in self._journal.ledger.withdrawn for well in batch.wells)
            retired = (name for well in withdrawn for name in (well.sample, well.plate))
            batch = lay_out(proposal, situation, taken=[*self.arrivals(), *retired])
            with self._journal.changing() as (ledger, change):
                if len(ledger.entries) == state:
                    if self.folder:
                        refuse_other_sheets(self.folder, f"batch-{batch.number}")
                    change.append(batch)
            reading.keep_model()
        if reading.modelled and self.folder:
            self.advice()

    def _amend(self, samples: str | Iterable[str], template: Amendment) -> None:
        with self._journal.changing() as (ledger, change):
            change += amendments(ledger, samples, template)

    def _reading(self, earlier: Ledger | None = None) -> Reading:
        ledger = earlier or self._journal.ledger
        if self._last_reading and self._last_reading.revision == ledger.revision:
            return self._last_reading
        reading = Reading(self._journal, ledger, self._learner, self._method)
        if ledger.revision == self._journal.ledger.revision:
            self._last_reading = reading
        return reading

    def _strategy(self) -> Strategy:
        if self._own_strategy is None and self.strategy_name not in STRATEGIES:
            raise InputError(
                f"{self.folder}: its strategy {self.strategy_name!r} is not built in. Open it from Python, "
                "with Campaign.open(folder, strategy)."
            )
        return self._own_strategy or strategy_named(self.strategy_name)

    def _method(self) -> str:
        return self._strategy().method

    def _learner(self) -> Learner:
        """A strategy may bring a `learner` that copes with its unfinished campaigns."""
        learner = self._own_learner or getattr(self._strategy(), "learner", None)
        return learner or learner_named(self._method())


def _start(panel: Panel, strategy: str | Strategy, seed: int, learner: Learner | None = None) -> Start:
    check_panel(panel)
    chosen = strategy_named(strategy) if isinstance(strategy, str) else strategy
    if learner is None:
        check_learnable(panel, chosen.method)
    if seed < 0:
        raise InputError(f"The seed is {seed}. Give a whole number, 0 or more.")
    return Start(strategy if isinstance(strategy, str) else type(strategy).__name__, int(seed))
