"""The progress, the table and the JSON report of a live check."""

import json
import sys
import textwrap
from importlib.metadata import version

from toolbridge.cli.live.runner import Finding
from toolbridge.cli.live.verdicts import Result, Verdict
from toolbridge.model.json import Json
from toolbridge.model.text import printable

_WIDTH = 110
_LONGEST_REMARK = 500


def progress(target: str, probe: str) -> None:
    print(f"Asking {target}: {probe}", file=sys.stderr, flush=True)


def table(finding: Finding) -> str:
    """One row for each probe, with its remarks below it. A remark that only repeats the row above is left out."""
    results = finding.results
    width = max(len(result.probe) for result in results)

    def row(probe: str, verdict: str, first_token: str, tokens_in: object, tokens_out: object) -> str:
        return f"  {probe:{width}}  {verdict:14}  {first_token:>11}  {tokens_in:>9}  {tokens_out:>10}".rstrip()

    lines = [f"\n{finding.target} ({finding.protocol} at {finding.address})"]
    lines.append(row("probe", "result", "first token", "tokens in", "tokens out"))
    last = None
    for result in results:
        first_token = "" if result.first_token_seconds is None else f"{result.first_token_seconds:.2f} s"
        tokens = (result.tokens("input") or "", result.tokens("output") or "")
        lines.append(row(result.probe, result.verdict.value, first_token, *tokens))
        if not (last and last.verdict is result.verdict is Verdict.SKIPPED and last.remarks == result.remarks):
            lines += map(_remark, result.remarks)
        last = result
    spent = (sum(result.tokens(kind) for result in results) for kind in ("input", "output"))
    return "\n".join([*lines, row("in all", "", "", *spent)])


def _remark(text: str) -> str:
    """A server's or a model's words, made safe for a terminal."""
    clipped = text if len(text) <= _LONGEST_REMARK else f"{text[:_LONGEST_REMARK]}..."
    return textwrap.fill(printable(clipped), _WIDTH, initial_indent=" " * 6, subsequent_indent=" " * 6)


def settings_to_paste(learned: list[str]) -> str:
    """Each of `Memory.learned_settings` as a comment that names its table, and the line itself."""
    heading = "# The bridge learned this from rejections. With it in the settings, it need not learn it again."
    return "\n".join([heading, *(f"# Put this {line}".replace("]: ", "]:\n", 1) for line in learned)])


def json_report(findings: list[Finding], learned: list[str]) -> str:
    targets = [
        {
            "target": finding.target,
            "protocol": finding.protocol,
            "address": finding.address,
            "calls_tools": finding.calls_tools,
            "probes": [_as_json(result) for result in finding.results],
        }
        for finding in findings
    ]
    return json.dumps({"toolbridge": version("toolbridge"), "targets": targets, "learned": learned}, indent=2)


def _as_json(result: Result) -> Json:
    return {
        "probe": result.probe,
        "result": result.verdict.value,
        "remarks": result.remarks,
        "first_token_seconds": result.first_token_seconds,
        "input_tokens": result.tokens("input"),
        "output_tokens": result.tokens("output"),
        "requests": result.outcomes,
    }
