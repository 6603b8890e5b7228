"""A throw-away certificate authority, in the files that mitmproxy expects in its `confdir`."""

import ipaddress
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from mitmproxy.certs import CertStore


class Authority:
    def __init__(self, folder):
        self.folder = folder
        self.certificate = folder / "mitmproxy-ca-cert.pem"
        self._store = CertStore.from_store(folder, "mitmproxy", key_size=2048)

    def server_context(self, *hosts):
        """For a server that answers as 127.0.0.1, localhost and `hosts`."""
        names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), *map(x509.DNSName, ["localhost", *hosts])]
        entry = self._store.get_cert("localhost", names)
        key = entry.privatekey.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        chain = self.folder / "server.pem"
        chain.write_bytes(key + entry.cert.to_pem())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(chain)
        return context

    def client_context(self):
        return ssl.create_default_context(cafile=self.certificate)
