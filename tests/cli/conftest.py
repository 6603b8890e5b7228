import pytest

from tests.cli.command import Toolbridge


@pytest.fixture
def toolbridge(tmp_path):
    return Toolbridge(tmp_path)
