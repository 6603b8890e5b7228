import re
import tomllib

import pytest

from tests.reference import PAGES, TABLES, refreshed
from tests.support.samples import ROOT
from toolbridge.config.routing import Router
from toolbridge.config.settings import Settings

EVERY_PAGE = pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name)


@EVERY_PAGE
def test_a_pages_tables_are_what_the_code_says(page):
    assert page.read_text(encoding="utf-8") == refreshed(page), "run `uv run python -m tests.reference`"


def test_every_table_is_on_one_page():
    shown = [name for page in PAGES for name in re.findall(r"<!-- generated: (\S+)", page.read_text(encoding="utf-8"))]
    assert sorted(shown) == sorted(TABLES)


@EVERY_PAGE
def test_a_pages_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_example_of_settings_loads():
    texts = (page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *PAGES])
    examples = [block for text in texts for block in re.findall(r"```toml\n(.*?)```", text, re.DOTALL)]
    routers = [Router(Settings.model_validate(tomllib.loads(block))) for block in examples if "[[routes]]" in block]
    assert routers
    assert all(router.targets() for router in routers)
