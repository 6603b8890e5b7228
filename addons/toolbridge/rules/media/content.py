"""What a data: URL holds. Such a URL may be megabytes long, so only its beginning is read where that will do."""

import binascii
import codecs
import re
from hashlib import sha256
from io import BytesIO
from urllib.parse import unquote_to_bytes

PDF = "application/pdf"

_HEADER = re.compile(r"data:([^;,]{0,200})([^,]{0,200}),")
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/]+")
_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    PDF: re.compile(rb"%PDF-"),
}
_MISSPELT = {"image/jpg": "image/jpeg", "image/pjpeg": "image/jpeg", "image/x-png": "image/png"}
_HEAD_SIZES = (1024, 32 * 1024, 1024 * 1024)  # a JPEG's size comes after its metadata, which may hold a thumbnail


class Content:
    """The bytes in a data: URL."""

    def __init__(self, url: str) -> None:
        self.url = url
        header = _HEADER.match(url)
        self._start = header.end() if header else len(url)
        self._is_base64 = header is not None and header[2].lower().endswith(";base64")
        self._declared_type = header[1] if header else ""
        self.media_type = self._true_type()

    @property
    def size(self) -> int:
        """Its length as it is sent, which is what vendors limit."""
        return len(self.url) - self._start

    @property
    def is_mislabelled(self) -> bool:
        return self.media_type != self._declared_type or not self._is_base64

    def relabelled(self) -> str:
        """The URL with the true type, in base64."""
        if self._is_base64:
            data = self.url[self._start :]
        else:
            data = binascii.b2a_base64(self.read(self.size), newline=False).decode()
        return f"data:{self.media_type};base64,{data}"

    def read(self, most: int) -> bytes:
        """Its first `most` bytes. Data that is cut off gives what there is."""
        if not self._is_base64:
            return unquote_to_bytes(self.url[self._start : self._start + 3 * most].encode(errors="replace"))[:most]
        encoded = self.url[self._start : self._start + 2 * most + 4]
        encoded = _NOT_BASE64.sub("", encoded.replace("-", "+").replace("_", "/"))  # in either of its two alphabets
        if len(encoded) % 4 == 1:
            encoded = encoded[:-1]  # less than a byte
        return binascii.a2b_base64(encoded + "==")[:most]

    def text(self, most: int) -> str | None:
        """Its first `most` characters, or None if it is not text."""
        data = self.read(4 * most)
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        errors = "replace" if self.media_type.startswith("text/") else "strict"
        decoder = codecs.getincrementaldecoder("utf-16" if is_utf16 else "utf-8-sig")(errors)
        try:
            text = decoder.decode(data)
        except UnicodeError:
            return None
        return None if "\0" in text else text[:most]

    def longest_side(self) -> int:
        """An image's width or height in pixels, whichever is more, or 0 if its header does not say."""
        import imagesize

        if self.media_type not in _SIGNATURES or not _SIGNATURES[self.media_type].match(self.read(12)):
            return 0
        for head_size in _HEAD_SIZES:
            side: int = max(imagesize.get(BytesIO(self.read(head_size))))
            if side > 0:
                return side
        return 0

    def _true_type(self) -> str:
        """The type that its first bytes show, or else the usual spelling of the one that it was given."""
        head = self.read(12)
        for media_type, signature in _SIGNATURES.items():
            if signature.match(head):
                return media_type
        declared = self._declared_type.strip().lower()
        return _MISSPELT.get(declared, declared or "application/octet-stream")


def fingerprint(url: str) -> bytes:
    """What an image or file is remembered by."""
    return sha256(url.encode(errors="replace")).digest()
