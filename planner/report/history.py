"""Open questions against wells spent, batch by batch."""

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from planner.campaign.campaign import Campaign, Milestone
from planner.report import palette
from planner.report.charts import plain_axes


def draw_history(ax: Axes, campaign: Campaign) -> None:
    """The lines start from no data, when every ordered pair is undecided."""
    nodes = len(campaign.panel.nodes)
    steps = [Milestone(0, 0, 0, nodes * (nodes - 1), 0), *campaign.history()]
    wells = [step.wells for step in steps]
    for label, counts, colour, marker, line in (
        ("ruled out", [step.absent for step in steps], palette.GREY, "v", ":"),
        ("present", [step.present for step in steps], palette.VERMILION, "s", "--"),
        ("undecided", [step.unknown for step in steps], palette.BLUE, "o", "-"),
    ):
        ax.plot(
            wells,
            counts,
            label=label,
            color=colour,
            marker=marker,
            linestyle=line,
            markersize=5,
            clip_on=False,
        )
    ax.set(xlabel="wells spent", ylabel="directed edges", xlim=(0, 1.03 * max(1, wells[-1])), ylim=(0, None))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    plain_axes(ax)
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, labelcolor=palette.INK)
