import os

import pytest


def needs(condition, reason):
    """Skip where something is missing, except in CI, which must not pass by skipping."""
    if condition:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"CI needs {reason}", pytrace=False)
    pytest.skip(f"needs {reason}")
