import pytest

from toolbridge.config import routing


@pytest.fixture
def load(tmp_path):
    """The router for a settings file with this text, or these bytes."""

    def save_and_load(content, to=None):
        path = tmp_path / "toolbridge.toml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return routing.load(path, to)

    return save_and_load
