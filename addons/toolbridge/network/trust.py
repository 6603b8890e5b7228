"""Which servers the pool trusts, and which certificate it shows them."""

import ssl
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import certifi


@dataclass(frozen=True, slots=True)
class Trust:
    authorities_file: str | None = None  # with `authorities_folder`, in place of the public authorities
    authorities_folder: str | None = None
    extra_file: str | None = None  # with `extra_folder`, on top of either
    extra_folder: str | None = None
    verify: bool = True
    client_certificates: str | None = None  # a PEM file for every server, or a folder that holds HOST.pem files
    minimum_version: ssl.TLSVersion = ssl.TLSVersion.TLSv1_2
    maximum_version: ssl.TLSVersion = ssl.TLSVersion.MAXIMUM_SUPPORTED
    ciphers: str | None = None

    def context_for(self, host: str) -> ssl.SSLContext:
        """The same object while nothing changes, because connections are pooled by it."""
        return _context(self, self._client_certificate(host))

    def _client_certificate(self, host: str) -> Path | None:
        if not self.client_certificates:
            return None
        given = Path(self.client_certificates).expanduser()
        file = given / f"{host}.pem" if given.is_dir() else given
        return file if file.is_file() else None


@lru_cache(maxsize=32)
def _context(trust: Trust, client_certificate: Path | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version, context.maximum_version = trust.minimum_version, trust.maximum_version
    context.set_alpn_protocols(["http/1.1"])
    if trust.ciphers:
        context.set_ciphers(trust.ciphers)
    try:
        if client_certificate:
            context.load_cert_chain(client_certificate, password="")  # or OpenSSL would ask on the terminal
        if trust.verify:
            _load_authorities(context, trust)
    except OSError as error:
        raise OSError(f"a file in SSL_CERT_FILE or mitmproxy's certificate options is unusable: {error}") from None
    if not trust.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _load_authorities(context: ssl.SSLContext, trust: Trust) -> None:
    if trust.authorities_file or trust.authorities_folder:
        context.load_verify_locations(trust.authorities_file, trust.authorities_folder)
    else:
        context.load_verify_locations(certifi.where())
    if trust.extra_file or trust.extra_folder:
        context.load_verify_locations(trust.extra_file, trust.extra_folder)
