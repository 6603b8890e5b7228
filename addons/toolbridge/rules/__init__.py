"""What the bridge does between reading and writing, in no protocol's words.

A rule is a function that changes a request in place, for one target. A stage does the same for the events of a reply.
`plan.py` lists them all in their order.
"""
