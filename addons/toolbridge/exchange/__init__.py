"""One client request from start to end, with no I/O: bytes and time go in, and commands come out.

`exchange` takes those inputs, and `commands` defines both directions. The work then goes this way:

- `reception` decides what becomes of the request, and `routed` holds all that serving it needs.
- `retrying` chooses whom to ask, and whom next after a failure.
- `endpoints` serves the request with one such attempt. An answer takes one or more `rounds`.
- Before a round, `media` replaces what the model cannot take, and `outgoing` applies the rules. After it, `hosted` runs
  the tools that the bridge runs itself.
- `calls` makes each request to the outside, `client` writes the reply, and `report` records what happened.
"""
