"""The README's picture, from the campaign that `planner demo` leaves.

python -m benchmarks.picture planner-demo docs/images/network.png
"""

import sys

from matplotlib.figure import Figure

import planner

_TITLES = {
    "network": "The learned network",
    "responses": "What each reagent did",
    "history": "Batch by batch",
}


def draw(folder: str, out: str) -> None:
    campaign = planner.Campaign.open(folder)
    figure = Figure(figsize=(9.5, 5.4), layout="constrained")
    axes = figure.subplot_mosaic(
        [["network", "responses"], ["network", "history"]], width_ratios=[1, 1.1], height_ratios=[1, 1.4]
    )
    planner.plot(campaign.network(), axes["network"], breakers=campaign.advice().breakers)
    planner.plot_responses(campaign.measurements(), campaign.panel, axes["responses"])
    planner.plot_history(campaign, axes["history"])
    for name, title in _TITLES.items():
        axes[name].set_title(
            title, loc="left", fontsize=11, fontweight="bold", pad=26 if name == "history" else 8
        )
    figure.savefig(out, dpi=130, bbox_inches="tight", pad_inches=0.15)


if __name__ == "__main__":
    draw(*sys.argv[1:])
