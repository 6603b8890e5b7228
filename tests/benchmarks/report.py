"""What a part of the benchmark hands back, and how its numbers are written in Markdown."""

from dataclasses import dataclass, field


@dataclass
class Report:
    title: str
    sections: list = field(default_factory=list)
    figures: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def add_results(self, results):
        for setup, found in results.items():
            self.figures.append({**vars(setup), "rounds": found.rounds})
            where = f"{setup.name}, {setup.pair}, {setup.entry}"
            self.errors += [f"{where}, {workload}: {why}" for workload, why in found.errors.items()]

    def data(self):
        return {"figures": self.figures, "errors": self.errors}

    def markdown(self):
        return "\n\n".join([f"## {self.title}", *self.sections, *(f"FAILED {error}" for error in self.errors)])


def table(head, rows):
    rule = ["---", *["--:"] * (len(head) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *rows])


def number(value):
    """About three significant digits. None stands for a workload that failed."""
    if value is None:
        return "failed"
    if isinstance(value, int) or value >= 100:
        return f"{value:,.0f}"
    if value >= 10:
        return f"{value:.1f}"
    return f"{value:.2f}" if value >= 1 else f"{value:.3f}"


def ratio(figure, other):
    """One figure over another, or None if either is missing."""
    return figure / other if figure and other else None


def ratio_cell(value):
    return "" if value is None else f"**{value:.2f}**"
