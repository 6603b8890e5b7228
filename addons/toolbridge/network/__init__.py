"""The bridge's own HTTP client. It knows nothing of mitmproxy, flows or protocols. Start at `pool.py`."""
