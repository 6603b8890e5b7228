"""The real clients look at images and PDFs on a text-only model, through a real worker."""

from tests.media.samples import media_in, pdf, png
from tests.support import requests
from tests.support.bridge import route, upstream_table
from tests.support.model import calling
from tests.support.script import Text

TEXT_ONLY = "images = false\nfiles = false"


def test_claude_code_reads_an_image_and_a_pdf_and_then_compacts(claude, start_bridge, start_upstream, upstream):
    eyes = start_upstream()
    tables = upstream_table("main", upstream, "chat", TEXT_ONLY) + upstream_table("eyes", eyes, "chat")
    bridge = start_bridge(tables + route("main/upstream-model", extra='vision = "eyes/seer"'))
    (claude.project / "gauge.png").write_bytes(png(64, 64))
    (claude.project / "tides.pdf").write_bytes(pdf("High tide is at 06:12."))
    reads = [calling("Read", {"file_path": str(claude.project / name)}) for name in ("gauge.png", "tides.pdf")]
    eyes.enqueue(Text("A gauge at 7.1 metres."))
    upstream.enqueue(*reads, Text("Read both."), Text("<summary>Tides.</summary>"))

    claude.run(bridge, "Read the gauge and the tables.")
    claude.run(bridge, "/compact", "--continue")

    _, _, answering, summarising = upstream.requests
    for asked in (answering, summarising):
        assert media_in(asked.json) == []
        assert "A gauge at 7.1 metres." in asked.body.decode()
        assert "High tide is at 06:12." in asked.body.decode()
    assert len(eyes.requests) == 1


def test_codex_views_an_image_on_a_text_only_peer(codex, bridge_to, upstream):
    (codex.project / "gauge.png").write_bytes(png(64, 64))
    upstream.enqueue(calling("view_image", {"path": str(codex.project / "gauge.png")}), Text("I cannot see it."))

    codex.run(bridge_to("responses", table=TEXT_ONLY), "Look at the gauge.", model="gpt-5.5")

    after = upstream.requests[1].json
    assert media_in(after) == []
    assert "this model takes no images" in requests.last_result(after)
