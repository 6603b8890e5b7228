"""Asking again after a failure.

`fallbacks` goes through the targets and their keys, in the order that `attempts` decides. `learning` asks the same one
again, with the change that `adjustments` reads from its rejection.
"""
