"""A throw-away certificate authority, so that the sink can read HTTPS. Its key is never saved."""

import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


class Authority:
    def __init__(self, title: str) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, title)])
        signs = x509.KeyUsage(
            digital_signature=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=True,
            crl_sign=True,
            encipher_only=False,
            decipher_only=False,
        )
        root = self._draft(self._name, self._key).add_extension(x509.BasicConstraints(True, None), critical=True)
        self.certificate = self._signed(root.add_extension(signs, critical=True)).decode()

    def context(self, host: str) -> ssl.SSLContext:
        """Serves TLS as this name or address."""
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host.encode("ascii", "replace").decode())
        key = ec.generate_private_key(ec.SECP256R1())
        leaf = self._draft(x509.Name([]), key).add_extension(x509.SubjectAlternativeName([name]), critical=True)
        private = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile(prefix="agentposture-") as file:  # `ssl` loads from nothing else
            file.write(self._signed(leaf) + private)
            file.flush()
            context.load_cert_chain(file.name)
        return context

    def _draft(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        start, end = now - timedelta(days=30), now + timedelta(days=60)
        return (
            x509.CertificateBuilder(self._name, subject, key.public_key(), x509.random_serial_number(), start, end)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )

    def _signed(self, draft: x509.CertificateBuilder) -> bytes:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
