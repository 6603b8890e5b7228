"""What a part of the benchmark hands back, and how its numbers are written."""

from dataclasses import dataclass, field
from statistics import median


@dataclass(frozen=True)
class Ratio:
    """A point on the plot. It is a cost, so lower is better."""

    row: str
    series: str
    value: float
    target: float


@dataclass
class Report:
    title: str
    axis: str = ""  # what the ratios are
    sections: list = field(default_factory=list)
    ratios: list = field(default_factory=list)
    figures: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def add_results(self, results):
        for setup, found in results.items():
            self.figures.append({**vars(setup), "rounds": found.rounds})
            where = f"{setup.target}, {setup.pair}, {setup.entry}"
            self.errors += [f"{where}, {workload}: {why}" for workload, why in found.errors.items()]

    def data(self):
        return {"figures": self.figures, "ratios": list(map(vars, self.ratios)), "errors": self.errors}

    def markdown(self):
        return "\n\n".join([f"## {self.title}", *self.sections, *(f"FAILED {error}" for error in self.errors)])


def table(head, rows):
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *rows])


def number(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 2 else 2}f}"


def spread(samples):
    """The median, with the range of the rounds."""
    if len(samples) < 2:
        return number(samples[0]) if samples else "failed"
    return f"{number(median(samples))} ({number(min(samples))} to {number(max(samples))})"
