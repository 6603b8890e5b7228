"""The script for `mitmdump -s` and `mitmweb -s`."""

from toolbridge.proxy.script import addons

__all__ = ["addons"]
