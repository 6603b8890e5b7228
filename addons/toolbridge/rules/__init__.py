"""What the bridge does between reading and writing, in no protocol's words.

A rule is a function that changes a request in place, for one target. A stage does the same for the events of a reply.
`plan.py` lists them all in their order. Early on, `crossing` and `extensions` take out what the upstream could
not read. Each folder holds the rules and stages of one subject, and `checks` those that hold a reply to its request.
"""
