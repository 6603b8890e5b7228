"""What the bridge costs, measured between a load client and a mock upstream on a loopback-only network. Linux only.

    uv run python -m tests.benchmarks                          # `peers`, then `matrix`
    uv run python -m tests.benchmarks peers -t toolbridge -w paced -p messages:responses -r 1
    uv run python -m tests.benchmarks load
    uv run --with matplotlib python -m tests.benchmarks peers --plot ratios.svg

The peers take part when PEERS names a folder that install-peers.sh has filled.

peers       toolbridge beside other bridges and bare mitmdump
matrix      toolbridge on every pair, kind of stream and way in, beside the case it was tuned on
load        many streams and requests, and what is left afterwards

orders      what a request asks the mock to say
bodies      an order as a request, in each protocol
upstream    the mock
replies     the check that every reply gets
client      sends requests and times them
targets     how each proxy is started
process     a running proxy's CPU time, memory and sockets
workloads   the orders that are measured
measure     rounds of workloads, with the proxies taking turns
report      tables
plot        ratios as a picture
"""
