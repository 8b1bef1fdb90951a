"""The methods section of a screen, in its own words: genes, guides, cells and lanes."""

from collections.abc import Iterator, Sequence

from planner import __version__
from planner.records.finding import Finding
from planner.records.measurements import Measurements
from planner.records.network import Network
from planner.records.panel import Panel
from planner.records.wording import count
from planner.report.methods import prior_sentence, set_aside_sentence
from planner.search.verdicts import FALSE_SHARE

_MODEL = (
    "Log expression followed a linear structural model that allows feedback loops, with Poisson counting "
    "noise, a size for each cell and hidden programmes that move many genes together. It was fitted to the "
    "guides' mean responses and to the covariance among cells."
)
_VERDICTS = (
    "An edge had to be preferred to a hidden common cause. Edges were called present in order of confidence, "
    f"while the expected share of false calls stayed under {FALSE_SHARE:.1%}."
)


def screen_size(measurements: Measurements) -> list[str]:
    """Its cells, its guides and, if they are named, its lanes."""
    wells = measurements.wells
    guides = frozenset[str]().union(*measurements.conditions)
    sizes = [count(sum(len(well.values) for well in wells), "cell"), count(len(guides), "guide")]
    lanes = {(well.batch, well.lane) for well in wells if well.lane}
    return sizes + [count(len(lanes), "lane")] * bool(lanes)


def pooled_methods(
    network: Network, measurements: Measurements, panel: Panel, findings: Sequence[Finding]
) -> list[str]:
    """A paragraph each on the data, the fit and the verdicts."""
    if not measurements.wells:
        return []
    learned = f"The network was learned with planner {__version__} by the method “{network.method}”."
    floor = (
        f"The smallest effect of interest was {panel.effect_floor:g} control standard deviations of the "
        "target for one of the source. An edge was called absent only if it was shown to be smaller."
    )
    is_own = network.method == "joint"
    parts = (
        [*_data(network, measurements), set_aside_sentence(findings, "gene")],
        [learned, *[_MODEL] * is_own, prior_sentence(panel)],
        [_VERDICTS, floor] * is_own,
    )
    return [" ".join(sentences) for sentences in parts]


def _data(network: Network, measurements: Measurements) -> Iterator[str]:
    cells, guides, *lanes = screen_size(measurements)
    controls = sum(len(well.values) for well in measurements.wells if not well.condition)
    yield (
        f"The analysis covers the counts of {count(len(network.variables), 'gene')} in {cells}"
        f"{''.join(f' from {own}' for own in lanes)}, with {guides}; {count(controls, 'cell')} held a "
        "non-targeting guide. A well is one guide's cells in one lane."
    )
    if len(blocks := {well.block for well in measurements.wells}) > 1:
        yield f"The cells came from {len(blocks):,} donors or cell lines."
