"""Small but real images and PDFs, and the parts that hold them."""

import base64
import struct
import zlib

from tests.exchange import spelling


def png(width=8, height=8, shade=0):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    pixels = zlib.compress((b"\0" + bytes([shade]) * width) * height)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def jpeg_head(width, height, metadata=0):
    """A JPEG up to its size, which follows `metadata` bytes of comment."""
    comment = b"\xff\xfe" + struct.pack(">H", metadata + 2) + b"c" * metadata
    frame = b"\xff\xc0" + struct.pack(">HBHHB", 11, 8, height, width, 1) + b"\x01\x11\x00"
    return b"\xff\xd8" + comment + frame + b"\xff\xd9"


def pdf(*pages, locked=False):
    """A PDF with one line of text on each page. A locked one opens with no password that is known."""
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >>",
    ]
    for text in pages:
        stream = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET"
        layout = "/MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>"
        objects.append(f"<< /Type /Page /Parent 2 0 R {layout} /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream")
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size, lock = len(objects) + 1, "/Encrypt 4 0 R /ID [<00> <00>]" if locked else ""
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R {lock} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode()


def encoded(data):
    return base64.b64encode(data).decode()


def image(protocol, data, media_type="image/png"):
    if protocol == "messages":
        return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": encoded(data)}}
    if protocol == "genai":
        return {"inlineData": {"mimeType": media_type, "data": encoded(data)}}
    return spelling.image(protocol, f"data:{media_type};base64,{encoded(data)}")


def file(protocol, data, media_type="application/pdf", name="report.pdf"):
    if protocol == "messages":
        source = {"type": "base64", "media_type": media_type, "data": encoded(data)}
        return {"type": "document", "source": source, "title": name}
    if protocol == "genai":
        return {"inlineData": {"mimeType": media_type, "data": encoded(data), "displayName": name}}
    fields = {"filename": name, "file_data": f"data:{media_type};base64,{encoded(data)}"}
    return {"type": "input_file", **fields} if protocol == "responses" else {"type": "file", "file": fields}


def media_in(body):
    """Every part of an upstream request that a text-only server would reject."""
    kinds = ("image", "document", "input_image", "input_file", "image_url", "file")
    return [part for part in spelling.within(body) if part.get("type") in kinds or "inlineData" in part]
