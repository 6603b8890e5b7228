"""Decoding `Content-Encoding` under a cap. mitmproxy's own decoder has none."""

import gzip
import io
import sys
import zlib

import brotli

from toolbridge.model.json import Malformed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def decompress(data: bytes, encoding: str, limit: int) -> bytes:
    """Decode a body. It stops soon after `limit` bytes, so the caller must check the length of the result."""
    try:
        match encoding.strip().lower():
            case "" | "identity":
                return data
            case "gzip" | "x-gzip":
                return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
            case "zstd":
                return zstd.ZstdFile(io.BytesIO(data)).read(limit + 1)
            case "deflate":
                return zlib.decompressobj().decompress(data, limit + 1)
            case "br":
                return bytes(brotli.Decompressor().process(data, output_buffer_limit=limit + 1))
    except (OSError, EOFError, zlib.error, zstd.ZstdError, brotli.error) as error:
        raise Malformed(f"the body is not valid {encoding}") from error
    raise Malformed(f"`content-encoding: {encoding}` is not one of gzip, zstd, deflate and br")
