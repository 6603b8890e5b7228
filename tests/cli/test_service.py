"""`serve` as a service: edits of the settings, the health check and the log."""

import json
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from http.client import HTTPConnection

import pytest

from tests.cli.command import Served, Toolbridge
from tests.faults.client import PATIENCE, ask
from tests.support.bridge import KEY, SCRIPT, Bridge, eventually, route, upstream_table
from tests.support.script import Text
from tests.support.upstream import Response
from toolbridge.proxy.watching import Edits

APPLIED, KEPT = "the settings were read again", "the old settings stay"


@pytest.fixture(scope="module")
def service(tmp_path_factory, shared_upstream):
    """A running `serve`, whose `file` holds its settings."""
    toolbridge = Toolbridge(tmp_path_factory.mktemp("service"))
    toolbridge.env["BRIDGE_KEY"] = "the-bridges-own-key"
    toolbridge.configure(settings_for(shared_upstream, "first"))
    with toolbridge.serve() as served:
        served.file = toolbridge.settings
        yield served


def settings_for(upstream, model):
    return 'intercept = ["127.0.0.1"]\n' + upstream_table("chat", upstream) + route(f"chat/{model}")


def edit(service, text, logged):
    """Save the file as many editors do, by a rename, or delete it. Returns what the log gained."""
    earlier = len(service.log)
    if text is None:
        service.file.unlink()
    else:
        draft = service.file.with_suffix(".new")
        draft.write_text(text)
        draft.replace(service.file)
    assert eventually(lambda: logged in service.log[earlier:], PATIENCE)
    return service.log[earlier:]


def answerer(service, **options):
    return ask(service, "chat", "any", **options).headers["x-toolbridge-upstream"]


def get(service, target, method="GET"):
    connection = HTTPConnection("127.0.0.1", service.port, timeout=PATIENCE)
    connection.request(method, target)
    with connection.getresponse() as reply:
        answer = reply.status, reply.read()
    connection.close()
    return answer


def test_an_edit_applies_to_new_requests_and_a_running_one_keeps_its_route(service, upstream):
    edit(service, settings_for(upstream, "first").replace("'chat/first'", "['chat/first', 'chat/spare']"), APPLIED)
    edited = threading.Event()
    upstream.enqueue(lambda _: edited.wait(PATIENCE) and Response({"error": {"message": "busy"}}, 503))
    upstream.always(Text("Hi."))

    with ThreadPoolExecutor() as threads:
        running = threads.submit(answerer, service)
        assert eventually(lambda: upstream.requests, PATIENCE)
        edit(service, settings_for(upstream, "second"), APPLIED)
        edited.set()

        assert (running.result(), answerer(service)) == ("chat/spare", "chat/second")


def test_a_bad_empty_or_deleted_file_leaves_the_routes_and_keeps_prompts_from_the_vendor(
    service, upstream, start_upstream
):
    vendor = start_upstream()
    upstream.always(Text("Hi."))
    before = answerer(service)
    three_mistakes = "timout = 3\n" + upstream_table("chat", upstream, extra="images = 7") + route("opnai/x")

    for text, reason in [(three_mistakes, "opnai"), ("", "no routes"), (None, "cannot be read")]:
        edit(service, text, reason)
        assert answerer(service, origin=vendor.url) == before
    edit(service, settings_for(upstream, "third"), APPLIED)

    assert answerer(service, origin=vendor.url) == "chat/third"
    assert vendor.requests == []
    assert service.log.count(KEPT) == 3 + 1 + 1


def test_health_needs_no_key_and_is_answered_only_at_the_bridges_own_address(service, upstream):
    upstream.always(Response({"from": "the other host"}))
    edit(service, 'client_key_env = "BRIDGE_KEY"\n' + settings_for(upstream, "first"), APPLIED)
    try:
        assert get(service, "/v1/models")[0] == 401
        assert get(service, "/health") == (200, b'{"status":"ok"}')
        assert get(service, "/health?probe=1", "HEAD") == (200, b"")
        assert get(service, "/health", "POST")[0] == 401
        assert b"the other host" in get(service, f"{upstream.url}/health")[1]
    finally:
        edit(service, settings_for(upstream, "first"), APPLIED)


def test_each_line_of_the_log_has_its_date(service, upstream):
    upstream.always(Text("Hi."))
    answerer(service)

    dated = r"^\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}\] "
    assert eventually(lambda: re.search(f"{dated}chat any ->", service.log, re.MULTILINE), PATIENCE)
    assert re.search(f"{dated}.*listening at", service.log, re.MULTILINE)


def test_with_json_every_line_is_an_object_and_a_requests_has_its_outcome(toolbridge, upstream):
    toolbridge.configure(settings_for(upstream, "first"))
    upstream.enqueue(Text("Hi."), Response({"error": {"message": f"{KEY} is wrong\n"}}, 401))

    served = Served(toolbridge, toolbridge.program, "serve", "-p", "0", "--json")
    try:
        assert eventually(lambda: "listening at" in served.log, 60)
        served.port = int(re.search(r"listening at \S+:(\d+)", served.log)[1])
        assert [ask(served, "chat", "any").status for _ in range(2)] == [200, 401]
        assert eventually(lambda: "upstream_error" in served.log, PATIENCE)
    finally:
        served.__exit__()

    lines = [json.loads(line) for line in served.log.splitlines()]
    answered, failed = (line for line in lines if "upstream" in line)
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
    assert (answered["level"], answered["upstream"], answered["usage"]["input"]) == ("info", "chat/first", 20)
    assert (failed["level"], failed["error"]) == ("warning", "upstream_error")
    assert KEY not in served.log


def test_a_bridge_that_began_with_bad_settings_serves_once_they_are_mended(tmp_path, authority, upstream):
    upstream.always(Text("Hi."))
    script = tmp_path / "later.py"
    script.touch()

    with Bridge(tmp_path, authority, "[[route]]", script=script) as bridge:
        shutil.copy(SCRIPT, script)
        assert bridge.logs("is not a setting", PATIENCE)
        bridge.file = tmp_path / "toolbridge.toml"
        edit(bridge, settings_for(upstream, "mended"), APPLIED)

        assert answerer(bridge) == "chat/mended"


def test_a_file_is_read_only_once_it_has_stopped_changing_and_then_just_once(tmp_path):
    file = tmp_path / "toolbridge.toml"
    file.write_text("")
    edits = Edits(str(file))
    looks = [edits.has_new_version()]

    with file.open("w") as writing:
        for piece in ("[[routes]]\n", 'to = "openai"\n', 'search = "tavily"\n'):
            print(piece, file=writing, flush=True)
            looks.append(edits.has_new_version())
    looks += [edits.has_new_version() for _ in range(3)]

    assert looks == [False, False, False, False, True, False, False]
