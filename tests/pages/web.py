"""What web servers answer, for the offline exchange and for the scripted server alike."""

from tests.support.upstream import Response

TIDES_HTML = """<!doctype html><title>Tide tables</title><script>track()</script>
<form><h1>Brest</h1><p>High tide is <b>at 06:12</b>.</p><p>See <a href="/moon">the moon</a>.</p></form>"""


def page(body=TIDES_HTML, content_type="text/html", **headers):
    data = body.encode() if isinstance(body, str) else body
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Response(data, headers={"content-type": content_type} | named)


def redirect(location, **headers):
    return Response(b"", 302, {"location": location} | headers)
