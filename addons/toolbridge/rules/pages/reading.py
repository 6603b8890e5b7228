"""A page's bytes as text. This is slow, and the page may be hostile, so `read_page` is called only in a worker."""

import codecs
import re
from email.message import Message
from typing import NamedTuple

from toolbridge.model.json import Malformed
from toolbridge.model.limits import MAX_PAGE, MAX_PAGE_TEXT, MB
from toolbridge.model.pages import NoPage, Page
from toolbridge.rules.media.pdf import pdf_text
from toolbridge.rules.pages.wording import NO_TEXT, TOO_DEEP, shortened
from toolbridge.wire.compression import decompress

_HTML = ("text/html", "application/xhtml+xml")
_UNDECLARED = ("", "application/octet-stream", "binary/octet-stream")
_TEXT = re.compile(r"text/.+|application/(.+\+)?(json|xml|yaml|x-yaml|toml|javascript)")
_OWN_CHARSET = re.compile(rb"""(?:<meta[^<>]+charset|^<\?xml[^<>]+encoding)\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)
_LOOKS_LIKE_HTML = re.compile(rb"\s*<(!doctype html|html)", re.IGNORECASE)
# What pages mean by these names, and browsers read them as: https://encoding.spec.whatwg.org/#names-and-labels
_MEANT_CHARSETS = {
    "cp1252": ("ascii", "us-ascii", "iso-8859-1", "iso8859-1", "latin1", "latin-1"),
    "gb18030": ("gb2312", "gbk", "x-gbk"),
    "cp932": ("shift_jis", "shift-jis", "sjis", "x-sjis", "windows-31j"),
    "cp949": ("euc-kr", "ks_c_5601-1987", "windows-949"),
    "cp874": ("tis-620", "windows-874"),
}
_HEAD = 2048  # the bytes at a page's start in which it may say what it is
_LONGEST_TITLE = 300


class Download(NamedTuple):
    """A page as its server sent it."""

    url: str
    content_type: str
    content_encoding: str
    body: bytes


def too_large() -> NoPage:
    """The refusal of a page that is past the size limit."""
    return NoPage("content_too_large", f"it is larger than {MAX_PAGE // MB} MB")


def check_type(content_type: str) -> None:
    """Refuse a page that says that it is neither text, HTML nor PDF, before it is downloaded."""
    media_type = _media_type(content_type)
    if media_type not in (*_UNDECLARED, "application/pdf") and not _TEXT.fullmatch(media_type):
        raise _unsupported()


def read_page(download: Download) -> Page | NoPage:
    """A page's text, or why it has none. That is returned, because a worker passes on no exception."""
    try:
        page = _read(download)
    except NoPage as refusal:
        return refusal
    return page._replace(text=shortened(page.text, MAX_PAGE_TEXT))


def _read(download: Download) -> Page:
    data = _decompressed(download)
    media_type = _media_type(download.content_type)
    if media_type == "application/pdf" or data.startswith(b"%PDF-"):
        extract = pdf_text(data, MAX_PAGE_TEXT + 1)
        if extract.problem:
            raise NoPage("unsupported_content_type", extract.problem)
        return Page(download.url, None, extract.text)

    text = _decoded(data, download.content_type)
    if media_type in _HTML or (media_type in _UNDECLARED and _LOOKS_LIKE_HTML.match(data[:_HEAD])):
        return _from_html(download.url, text)
    if "\0" in text:
        raise _unsupported()
    return Page(download.url, None, text)


def _decompressed(download: Download) -> bytes:
    try:
        data = decompress(download.body, download.content_encoding, MAX_PAGE)
    except Malformed:
        raise NoPage("url_not_accessible", "its compression is damaged or unknown") from None
    if len(data) > MAX_PAGE:
        raise too_large()
    return data


def _decoded(data: bytes, content_type: str) -> str:
    """Decode as a browser does: by the byte order mark, or else the header, or else the page's own word."""
    if data.startswith(codecs.BOM_UTF8):
        return data.decode("utf-8-sig", errors="replace")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    header = Message()
    header["content-type"] = content_type
    named = header.get_content_charset() or _charset_in(data[:_HEAD], _media_type(content_type))
    charset = next((meant for meant, names in _MEANT_CHARSETS.items() if named in names), named)
    try:
        return data.decode(charset, errors="replace").encode(errors="replace").decode()  # with no lone surrogate
    except (LookupError, ValueError):
        return data.decode(errors="replace")


def _charset_in(head: bytes, media_type: str) -> str:
    """The charset that a page of HTML or XML names for itself. If that can be read as ASCII, it is not UTF-16."""
    is_markup = media_type in (*_HTML, *_UNDECLARED) or media_type.endswith("xml")
    declared = _OWN_CHARSET.search(head) if is_markup else None
    charset = declared[1].decode().lower() if declared else "utf-8"
    return "utf-8" if charset.startswith("utf") else charset


def _from_html(url: str, html: str) -> Page:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, WarningKind, convert

    options = ConversionOptions(
        base_url=url,
        autolinks=False,
        compact_tables=True,
        skip_images=True,
        inline_data_media="alt_text_only",
        hidden_content="reachable",  # such as a tab that is not the first
        preprocessing=PreprocessingOptions(remove_forms=False),  # some sites put each whole page in a form
        extract_metadata=False,  # it would be put at the top of the text
    )
    title = convert(html).metadata.document.title or ""
    converted = convert(html, options)
    text = (converted.content or "").strip()
    if any(warning.kind == WarningKind.DEPTH_LIMIT_EXCEEDED for warning in converted.warnings):
        text += TOO_DEEP
    return Page(url, " ".join(title.split())[:_LONGEST_TITLE] or None, text or NO_TEXT)


def _media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def _unsupported() -> NoPage:
    return NoPage("unsupported_content_type", "it is not text, HTML or PDF")
