"""The ratios as dots on a logarithmic scale, with a panel for each report. Needs matplotlib."""

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

STYLE = {"svg.fonttype": "none", "svg.hashsalt": "ratios", "font.family": "sans-serif", "font.size": 10}
MARKS = [("o", "#0072b2"), ("D", "#e69f00"), ("s", "#009e73"), ("^", "#cc79a7")]
TICKS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50]


def draw(reports, path):
    heights = [0.32 * len({ratio.row for ratio in report.ratios}) + 1.2 for report in reports]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, sum(heights)), layout="constrained")
        panels = figure.subplots(len(reports), squeeze=False, height_ratios=heights)
        for [axes], report in zip(panels, reports, strict=True):
            _panel(axes, report)
        figure.savefig(path, metadata={"Date": None})


def _panel(axes, report):
    targets = {ratio.row: ratio.target for ratio in report.ratios}
    rows = list(targets)
    for index, series in enumerate(dict.fromkeys(ratio.series for ratio in report.ratios)):
        points = [(ratio.value, rows.index(ratio.row)) for ratio in report.ratios if ratio.series == series]
        marker, colour = MARKS[index % len(MARKS)]
        axes.plot(*zip(*points, strict=True), marker, color=colour, alpha=0.8, label=series, zorder=3)
    axes.plot(targets.values(), range(len(rows)), "|", color="black", markersize=15, markeredgewidth=2, label="Target")
    axes.axvline(1, color="grey", linewidth=1)

    values = [1, *targets.values(), *(ratio.value for ratio in report.ratios)]
    axes.set_xscale("log")
    axes.set_xticks(TICKS, map(str, TICKS))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(min(values) / 1.4, max(values) * 1.4)
    axes.set_xlabel(f"{report.axis}; lower is better")
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.grid(color="#e8e8e8")
    axes.spines[:].set_visible(False)
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False, handletextpad=0, columnspacing=1)
