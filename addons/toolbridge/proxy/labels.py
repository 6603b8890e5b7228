"""What a flow's row says of it. mitmweb lets an addon write only two things there: the comment and the mark.

Both are the user's too. So the bridge's label is only the start of the comment, and is remembered in the flow, so that
it can be replaced while the rest stays. A mark that the user chose is never changed.
"""

from mitmproxy import http

from toolbridge.model.json import Json
from toolbridge.model.text import printable

REFUSED, FAILED = ":no_entry:", ":x:"
REDACTION_NOTE = "Keys are redacted in this copy. The bodies that were sent held them."

# Keys of flow.metadata
LABEL = "toolbridge_label"
EDIT_UNDONE = "toolbridge_edit_undone"
BODIES_DROPPED = "toolbridge_bodies_dropped"

_BETWEEN_FACTS = " · "
_BEFORE_USERS_COMMENT = " | "
_LONGEST_NAME = 100
_LONGEST_MESSAGE = 80  # the summary has all of it
_MOST_TOOLS = 8


def label(flow: http.HTTPFlow, report: Json) -> None:
    """Describe a bridged flow in its comment, and mark it if it was refused or has failed."""
    facts = [_outcome(flow, report), *_answer(report)]
    if report.get("redacted"):
        facts.append(REDACTION_NOTE)
    if BODIES_DROPPED in flow.metadata:
        facts.append("bodies dropped")
    write(flow, printable(_BETWEEN_FACTS.join(filter(None, facts))))
    if report["error"] and flow.marked in ("", REFUSED, FAILED):
        flow.marked = REFUSED if report["refused"] else FAILED


def write(flow: http.HTTPFlow, words: str) -> None:
    """Put `words` in place of the flow's label."""
    flow.comment = _joined(words, users_comment(flow))
    flow.metadata[LABEL] = words


def users_comment(flow: http.HTTPFlow) -> str:
    """The flow's comment without its label, wherever the user has typed around that."""
    words = flow.metadata.get(LABEL)
    if not words:
        return flow.comment
    return flow.comment.replace(words + _BEFORE_USERS_COMMENT, words, 1).replace(words, "", 1).strip()


def set_users_comment(flow: http.HTTPFlow, comment: str) -> None:
    flow.comment = _joined(flow.metadata.get(LABEL, ""), comment)


def _joined(words: str, comment: str) -> str:
    return _BEFORE_USERS_COMMENT.join(filter(None, (words, comment)))


def adopt(flow: http.HTTPFlow, report: Json) -> None:
    """Find the bridge's own words in a flow saved by 0.1.0, which wrote a comment only for an error."""
    if LABEL not in flow.metadata and report.get("error"):
        flow.metadata[LABEL] = _error(report, report["message"])


def mark_unfinished(flow: http.HTTPFlow) -> bool:
    """Correct the label of a copy that was made of a running flow. Returns whether it was one."""
    outcome, separator, facts = flow.metadata.get(LABEL, "").partition(_BETWEEN_FACTS)
    if flow.live or not outcome.startswith("running "):
        return False
    write(flow, f"unfinished{separator}{facts}")
    return True


def clear(flow: http.HTTPFlow) -> None:
    """Take away all that describes the last run of a flow that is about to be replayed."""
    write(flow, "")
    flow.metadata.pop(EDIT_UNDONE, None)
    if flow.marked in (REFUSED, FAILED):
        flow.marked = ""


def remarks(flow: http.HTTPFlow) -> Json:
    """What a view has to say of this copy of a flow, whether it was bridged or not."""
    found = {}
    if EDIT_UNDONE in flow.metadata:
        found["edit undone"] = "The client already had this reply, so it is shown as it was sent."
    if BODIES_DROPPED in flow.metadata:
        found["bodies dropped"] = "Newer flows took their room. The option toolbridge_keep sets how much there is."
    return found


def failure_kind(report: Json) -> str:
    return "refused" if report["refused"] else "failed"


def _error(report: Json, message: str) -> str:
    return f"{failure_kind(report)} {report['error']}: {message}"


def _in_brief(message: str) -> str:
    """A message on one short line, so that the facts after it can still be seen."""
    line = " ".join(message.removeprefix("toolbridge: ").split())
    return line if len(line) <= _LONGEST_MESSAGE else f"{line[:_LONGEST_MESSAGE]}…"


def _outcome(flow: http.HTTPFlow, report: Json) -> str | None:
    if report["error"]:
        return _error(report, _in_brief(report["message"]))
    if flow.error:
        return "cancelled"
    if report.get("running"):
        return f"running {report['running']['number']}"
    return None


def _answer(report: Json) -> list[str]:
    """Who answered, and at what cost. The column starts out narrow, so the shortest facts come first."""
    facts = []
    usage = report["usage"]
    if report["searches"]:
        facts.append(f"🔍{report['searches']}")
    if usage and (usage["input"] or usage["output"]):
        facts.append(f"{_rounded(usage['input'])}→{_rounded(usage['output'])}")
    if report["upstream"]:
        facts.append(report["upstream"][:_LONGEST_NAME])
    if usage and usage["cached"] and usage["input"]:
        facts.append(f"{usage['cached'] / usage['input']:.0%} cached")
    facts += _repairs(report)
    if report["model"]:
        facts.append(f"for {report['model'][:_LONGEST_NAME]}")
    if report["names"]:  # for the search box, whose filters cannot look at the upstream's side
        wire_names = list(report["names"].values())[:_MOST_TOOLS]
        facts.append(f"renamed to {', '.join(wire_names)}")
    return facts


def _repairs(report: Json) -> list[str]:
    """What the bridge had to do that the client cannot see."""
    done = {
        "fallback": report["passed_over"] or report.get("resting"),
        "adjusted": any(attempt["adjustment"] for attempt in report.get("failed_attempts", ())),
        "mended": report.get("mends"),
    }
    return [word for word, happened in done.items() if happened]


def _rounded(tokens: int) -> str:
    return str(tokens) if tokens < 10_000 else f"{tokens / 1000:.0f}k"
