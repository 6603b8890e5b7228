"""The docs say what the code does: their tables, links, settings, commands and file names are held against it."""

import re
import shlex
import tomllib

import pytest

from tests.reference import PAGES, TABLES, refreshed
from tests.support.samples import ROOT
from toolbridge.cli import command
from toolbridge.config.routing import Router
from toolbridge.config.settings import Settings

README = ROOT / "README.md"
SOURCE = ROOT / "addons/toolbridge"
EVERY_PAGE = pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *PAGES], ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(language):
    """The code blocks of that language in the README, the changelog and all pages."""
    texts = map(text_of, [README, ROOT / "CHANGELOG.md", *PAGES])
    return [block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    prose = re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


@EVERY_PAGE
def test_a_pages_tables_are_what_the_code_says(page):
    assert text_of(page) == refreshed(page), "run `uv run python -m tests.reference`"


def test_every_table_is_on_one_page():
    shown = [name for page in PAGES for name in re.findall(r"<!-- generated: (\S+)", text_of(page))]
    assert sorted(shown) == sorted(TABLES)


@EVERY_PAGE
def test_a_pages_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", text_of(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_readme_links_to_every_page():
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in text_of(README)] == []


def test_every_example_of_settings_loads_and_has_no_hidden_route():
    tables = [tomllib.loads(block) for block in examples("toml") if "[[routes]]" in block or "[upstreams." in block]
    routers = [Router(Settings.model_validate(table)) for table in tables]

    assert routers
    assert [warning for router in routers for warning in router.warnings()] == []


def test_every_example_of_the_command_has_options_and_targets_that_exist():
    lines = [line.removeprefix("uv run ") for block in examples("sh") for line in block.splitlines()]
    commands = [
        shlex.split(line.partition(" > ")[0], comments=True) for line in lines if line.startswith("toolbridge ")
    ]

    assert commands
    for words in commands:
        given, unknown = command.make_parser().parse_known_args(words[1:])
        assert given.action == "serve" or unknown == [], words
        if getattr(given, "to", None):
            assert Router(Settings(), given.to, ",".join(given.search)).answerer("any") == given.to


def test_the_docs_name_every_mitmproxy_option_of_the_bridge_and_no_other():
    code = "".join(map(text_of, (SOURCE / "proxy").rglob("*.py")))
    documented = set(re.findall(r"\btoolbridge_[a-z_]+", "".join(map(text_of, [README, *PAGES]))))

    assert set(re.findall(r'add_option\(\s*"(\w+)"', code)) <= documented
    assert [name for name in documented if f'"{name}"' not in code] == []


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`([\w/]+/[\w.]+)`", text_of(ROOT / "docs/architecture.md"))
    paths = [name for name in named if name.islower() and not name.startswith("/")]

    assert paths
    assert [path for path in paths if not ((SOURCE / path).exists() or (ROOT / path).exists())] == []
