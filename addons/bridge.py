"""The script for `mitmdump -s` and `mitmweb -s`."""

from toolbridge.proxy.addon import Toolbridge

addons = [Toolbridge()]
