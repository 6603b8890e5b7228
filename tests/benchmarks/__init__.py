"""What the bridge costs, measured against a mock TLS upstream on a loopback-only network. Linux only.

    uv run python -m tests.benchmarks                        # `agents` and `peers`, as Markdown
    uv run python -m tests.benchmarks --quick                # the same, in fewer rounds
    uv run python -m tests.benchmarks -w codex paced -r 3    # chosen rows
    uv run python -m tests.benchmarks --against ../old       # beside another checkout, after `uv sync` in it
    uv run python -m tests.benchmarks matrix

The peers take part when PEERS names a folder that install-peers.sh has filled.

agents      the real Claude Code and Codex on a distant upstream, through each bridge and through none
peers       toolbridge's CPU time, delay and memory beside those of other bridges and bare mitmdump
matrix      toolbridge on every pair, kind of stream and way in, beside the case it was tuned on
search      the bridge's own time in a search through an engine
load        many streams and requests, and what is left afterwards
web         mitmweb's memory over 2,000 long turns, and its CPU time for a stream beside mitmdump's

orders      what a request asks the mock to say
bodies      an order as a request, in each protocol
upstream    the mock
replies     the check that every reply gets
client      sends requests and times them
task        what the real agents are asked to do, and the check of every turn
relay       stands for the distance to an upstream
targets     how each proxy is started
process     a running proxy's CPU time, memory and sockets
workloads   the orders that are measured
measure     rounds of workloads, with the proxies taking turns
goals       targets and bounds, and whether a figure meets them
report      tables
"""
