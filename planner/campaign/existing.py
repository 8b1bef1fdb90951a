"""A network from data that exist already, without a campaign."""

from collections.abc import Iterable
from dataclasses import dataclass

from planner.campaign.reading import overruled, with_notes
from planner.campaign.repeats import without_repeats
from planner.campaign.screen_repeats import by_lane, without_copies
from planner.campaign.timing import check_times
from planner.design.strategy import Situation
from planner.errors import InputError, suggest
from planner.formats.results import Data, File, each_once, read_results
from planner.learners.methods import Learner, learner_named
from planner.quality.checks import check, usable
from planner.records.advice import Advice
from planner.records.finding import Finding
from planner.records.measurements import Measurements, Well
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.states import check_spelling, gather


@dataclass(frozen=True)
class Checked:
    """The usable wells, and what the checks found."""

    measurements: Measurements
    findings: tuple[Finding, ...]
    all_wells: tuple[Well, ...]

    def learn(self, panel: Panel, learner: Learner) -> Network:
        return with_notes(learner(self.measurements, panel), self.findings, self.all_wells)


def learn(
    data: Data,
    panel: Panel,
    method: str | Learner = "joint",
    samples: File | None = None,
    restore: Iterable[str] = (),
) -> Network:
    """The network behind data that exist already.

    Parameters
    ----------
    data
        A DataFrame, a file or several files, with `reagents` and a column for each variable.
    panel
        It needs no `assay` or `budget`.
    method
        `joint`, `itani`, `single-perturbation`, `sat`, or a `Learner` of your own.
    samples
        A sample sheet that says what each file holds.
    restore
        Wells to keep whatever the checks say. Those set aside are named in the network's notes.

    Examples
    --------
    >>> import networkx as nx
    >>> import planner
    >>> from planner.simulation.world import build_world
    >>> world = build_world(nx.DiGraph([("Mek", "Erk")]), targets=["Mek"], wells=12)
    >>> batch = planner.Campaign(world.panel, "singles").ask()
    >>> table = world.lab.run(batch).merge(batch.to_frame())
    >>> planner.learn(table, world.panel).edge("Mek", "Erk").status
    'present'
    """
    learner = learner_named(method) if isinstance(method, str) else method
    return checked(read_measurements(data, panel, samples), panel, restore).learn(panel, learner)


def advice_on(network: Network, measurements: Measurements, panel: Panel) -> Advice:
    """The breakers and open questions of a network that was learned from `measurements`."""
    from planner.design.advice import advise

    return advise(Situation(panel, measurements, (), 0, lambda measurements, panel: network))


def read_measurements(data: Data, panel: Panel, samples: File | None = None) -> Measurements:
    """Every well of the data, unchecked."""
    results = read_results(data, panel, samples)
    if not results:
        raise InputError("The data hold no well. Give a table with a `sample` and readings on each row.")
    for key in ("batch", "block"):
        lacking = [result for result in results if key not in result.labels]
        if 0 < len(lacking) < len(results):
            raise InputError(
                f"{lacking[0].place}: it has no `{key}`, and other wells do. Give every well one."
            )
    check_times(results, panel)
    check_spelling(panel.variables, (result.states for result in results), results[0].place)
    results = by_lane(without_copies(results), {}) if panel.is_screen else without_repeats(results, panel)
    return gather(panel.variables, each_once((result, result.as_labelled(panel)) for result in results))


def checked(measurements: Measurements, panel: Panel, restore: Iterable[str] = ()) -> Checked:
    restored = {restore} if isinstance(restore, str) else set(restore)
    samples = [well.sample for well in measurements.wells]
    for sample in sorted(restored.difference(samples)):
        raise InputError(f"There is no well {sample!r} to restore. {suggest(sample, samples)}")
    findings = tuple(overruled(check(measurements, panel), restored))
    return Checked(usable(measurements, findings), findings, measurements.wells)
