"""Checking a value against a client's schema."""

import socket
import subprocess
import sys

import pytest

from toolbridge.model.errors import Code, Failure
from toolbridge.rules.schemas.validation import checker


def refusal(schema):
    with pytest.raises(Failure) as raised:
        checker(schema)
    assert raised.value.code is Code.malformed_request
    return raised.value.message


def test_a_misfit_is_told_in_one_short_sentence_that_says_where_and_why():
    check = checker({"properties": {"ages": {"items": {"type": "integer"}}}, "required": ["ages"]})

    assert check({"ages": [1, 2**70]}) is None
    assert check({"ages": [1, "x" * 9999]}) == 'at `/ages/1`, the value is not of type "integer"'
    assert check({}) == '"ages" is a required property'
    assert checker({"not": {"type": "string"}})("a") == "the value is one that `not` rules out"


def test_a_misfit_in_a_union_is_placed_at_the_union():
    check = checker({"properties": {"a/b": {"anyOf": [{"type": "null"}]}, "c": {"oneOf": [{}, {"type": "null"}]}}})

    assert check({"a/b": 1}) == "at `/a~1b`, the value fits no branch of `anyOf`"
    assert check({"c": None}) == "at `/c`, the value fits more than one branch of `oneOf`"


def test_a_misfit_under_deeply_nested_unions_is_explained_without_trying_every_path():
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}

    assert "no branch" in checker({"$ref": "#/$defs/d0", "$defs": levels | {"d60": {"type": "string"}}})(1)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"properties": {"a": {"type": "text"}}}, "/properties/a/type"),
        ({"$ref": "#/$defs/missing"}, "/$defs/missing"),
        ({"pattern": "("}, "not a regular expression"),
        ({"pattern": "(?=a)(a{9999}){9999}"}, "repeats"),
    ],
)
def test_a_schema_that_cannot_be_used_is_malformed_and_the_cause_is_named(schema, cause):
    assert cause in refusal(schema)


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/schema.json"

        assert url in refusal({"$ref": url})
        assert refusal({"$id": url, "$ref": "other.json"})
        assert checker({"$schema": url, "type": "string"})(1)

        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_file_reference_is_never_read(tmp_path):
    file = tmp_path / "schema.json"
    file.write_text("{}")

    assert "file:" in refusal({"$ref": file.as_uri()})


@pytest.mark.parametrize("lookahead", ["", "(?!-)"], ids=["linear", "backtracking"])
@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"\p{L}+$", "Zoë", "Zoë1"),
        (r"\d[\d]$", "33", "3٣"),
        (r"[\w-.]+$", "a-b.c", "é"),
        (r"(?<word>a)$", "a", "a\n"),
        (r"[^\0]+$", "a" * 100_000, "\0"),
        (r"(a+)+$", "aaa", "a" * 99 + "!"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_patterns_mean_what_they_do_in_ecmascript(lookahead, pattern, good, bad):
    check = checker({"pattern": f"^{lookahead}{pattern}"})

    assert check(good) is None
    assert "pattern" in check(bad)


def test_a_pattern_that_backtracks_without_end_is_stopped_and_the_value_is_not_passed():
    check = checker({"items": {"not": {"pattern": r"^(?!-)(a|aa)+\1$"}}})

    assert "takes too long" in check(["a" * 99 + "!"] * 1000)
    assert check(["b"]) is None


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_format_is_not_asserted_and_a_list_in_items_is_understood(dialect):
    check = checker(dialect | {"items": [{"type": "string", "format": "email"}]})

    assert check(["no address"]) is None
    assert "`/0`" in check([1])


def test_the_libraries_are_not_imported_before_a_schema_is_checked():
    code = "import sys, toolbridge.rules.schemas.validation; print({'jsonschema_rs', 'regex'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_a_misfit_that_would_take_too_long_to_place_is_reported_without_its_place(dialect):
    nests = {"properties": {"a": {"$ref": "#"}}}
    check = checker(dialect | {"allOf": [nests, nests, {"properties": {"b": False}}]})
    deep = {}
    for _ in range(60):
        deep = {"a": deep}

    assert check(deep) is None
    assert check(deep | {"b": 1}) == "the value does not fit the schema"
    assert "`/b`" in check({"a": {}, "b": 1})
