"""A real mitmweb, driven through the API that its page uses, and the requests and files that these tests share."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
from mitmproxy import io

from tests.exchange import spelling
from tests.support import wire
from tests.support.bridge import KEY, Bridge, eventually, route, upstream_table
from tests.support.samples import ROOT
from tests.support.script import Search, Source, Text, Usage
from tests.support.upstream import Response

SAVED = ROOT / "fixtures/flows/search-v1.mitm"
CLIENT_KEY = "sk-client-key-for-tests"
TIDES = Source("https://example.com/tides", "Tide tables")
SEARCHED = [Search("tides in Brest", [TIDES]), Text("High tide is at six.", cites=[TIDES]), Usage(900, 40, cached=600)]
WEB_SEARCH = spelling.web_search("messages", max_uses=8)
BUSY = Response(wire.error("chat", "Too busy."), 503)
_PASSWORD = "password-for-tests"


def settings(server):
    """The model names a protocol, or a route that renames, falls back or has another upstream search."""
    never_rests = "max_rest = 0"  # the bridge is shared, and one test's fault must not outlast it
    text = "".join(
        upstream_table(name, server, extra=never_rests) + route(f"{name}/model", name) for name in wire.PROTOCOLS
    )
    text += upstream_table("gateway", server, "responses", 'tool_aliases = { Read = "read_file" }')
    text += route("gateway/gpt-5.5", "claude-*") + route(["chat/first", "responses/second"], "fallback")
    return text + route("chat/model", "searching", 'search = "responses/finder"')


def body(model, prompt="When is high tide?", client="messages", **fields):
    return spelling.request(client, spelling.user(prompt), required_limit=1000, model=model) | fields


def search_body(prompt="When is high tide in Brest?"):
    """It has a search, a renamed tool and a field that is dropped."""
    tools = [WEB_SEARCH, {"name": "Read", "input_schema": {"type": "object"}}]
    return body("claude-opus-5-6", prompt, stream=True, tools=tools, top_k=5)


def post(bridge, sent, client="messages"):
    headers = wire.key_header(client, CLIENT_KEY)
    url = bridge.url + wire.path_for(client, sent)
    return httpx2.post(url, json=wire.body_for(client, sent), headers=headers, timeout=30, verify=False)


def read_flows(path):
    return io.read_flows_from_paths([str(path)])


class Mitmweb(Bridge):
    """With no settings, it runs without the addon."""

    def __init__(self, folder, authority, settings=None, *arguments):
        self.folder = folder
        confdir = shutil.copytree(authority.folder, folder / "mitmproxy")
        with socket.create_server(("127.0.0.1", 0)) as free:
            web_port = free.getsockname()[1]
        command = [Path(sys.executable).with_name("mitmweb"), "--no-web-open-browser", "--web-port", str(web_port)]
        command += ["--listen-host", "127.0.0.1", "-p", "0", "--set", f"confdir={confdir}", *arguments]
        if settings is not None:
            (folder / "toolbridge.toml").write_text(settings, encoding="utf-8")
            command += ["-s", ROOT / "addons/bridge.py", "--set", "toolbridge_config=toolbridge.toml"]
        command += ["-s", ROOT / "tests/support/announce.py", "--set", f"web_password={_PASSWORD}"]
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "PYTHONUNBUFFERED": "1", "UPSTREAM_KEY": KEY}
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.port = self._await_port(confdir / "ports")
        self.url = f"http://127.0.0.1:{self.port}"
        self.page = f"http://127.0.0.1:{web_port}/?token={_PASSWORD}"
        headers = {"authorization": f"Bearer {_PASSWORD}", "x-xsrftoken": "00", "cookie": "_mitmproxy_xsrf=00"}
        self.api = httpx2.Client(base_url=f"http://127.0.0.1:{web_port}", headers=headers, timeout=30)

    def stop(self):
        super().stop()
        if hasattr(self, "api"):
            self.api.close()

    def flows(self):
        return self.api.get("/flows").json()

    def last(self, condition=lambda flow: True):
        """The newest flow, once it meets `condition`."""
        assert eventually(lambda: any(map(condition, self.flows()[-1:])), 10), self.flows()
        return self.flows()[-1]

    def act(self, flow, action):
        self.api.post(f"/flows/{flow['id']}/{action}").raise_for_status()

    def set(self, **options):
        return self.api.put("/options", json=options)

    def view(self, message, name="auto"):
        return self.api.get(f"/flows/{self.last()['id']}/{message}/content/{name}.json").raise_for_status().json()

    def content(self, message):
        return self.api.get(f"/flows/{self.last()['id']}/{message}/content.data").content

    def saved(self, expression="~all"):
        """The flows that File > Save gives under a filter."""
        path = self.folder / "download.mitm"
        path.write_bytes(self.api.get("/flows/dump", params={"filter": expression}).raise_for_status().content)
        return read_flows(path)
