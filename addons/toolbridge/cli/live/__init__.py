"""`toolbridge check --live`: a few small requests through the real bridge to each target, and what came of them.

probes        what is asked, and what a right reply holds
conversation  the client that a probe talks through
verdicts      whose doing a result is: the model's, the server's or the bridge's
runner        which targets there are, and each one's probes in turn
printing      the progress, the table and the JSON report
"""

import logging
import time

from toolbridge.cli.live import printing
from toolbridge.cli.live.runner import Checker, subjects
from toolbridge.cli.setup import Setup, say
from toolbridge.exchange.retrying import learning
from toolbridge.proxy.embedded import EmbeddedBridge


def check_live(setup: Setup, as_json: bool) -> int:
    """Check each target, or only that of `--to`. Returns 1 unless tool calls work on all of them."""
    setup.require_routes()
    chosen = subjects(setup.router, only_catch_all=bool(setup.to))
    learning.logger.setLevel(logging.ERROR)  # its lessons are printed at the end

    findings = []
    with EmbeddedBridge(setup.router) as bridge:
        for subject in chosen:
            finding = Checker(bridge, subject).check(printing.progress)
            findings.append(finding)
            if not as_json:
                print(printing.table(finding), end="\n\n", flush=True)
        learned = bridge.state.memory.learned_settings(time.monotonic())

    if as_json:
        print(printing.json_report(findings, learned))
    elif learned:
        print(printing.settings_to_paste(learned), flush=True)
    failed = [finding for finding in findings if not finding.calls_tools]
    for finding in failed:
        if finding.gave_no_answer:
            say(f"{finding.target} gave no answer, so its tool calls could not be tried.")
        else:
            say(f"tool calls do not work on {finding.target}, and agents need them.")
    return 1 if failed else 0
