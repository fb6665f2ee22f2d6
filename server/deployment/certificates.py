"""A private certificate authority that signs the coordinator's certificate and nothing else."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from exchange.keys import Key, new_key

LIFETIME = timedelta(days=5 * 365)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def issue(host: str, key: Key) -> tuple[str, str]:
    """The authority's certificate and the one for `key`. The authority's own key is not kept."""
    signer, issuer, now = new_key(), _name("fedscreen authority"), datetime.now(UTC)

    def certify(subject: x509.Name, own: Key, *extensions: tuple[x509.ExtensionType, bool]) -> str:
        builder = x509.CertificateBuilder(
            issuer, subject, own.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + LIFETIME
        )
        for extension, critical in (
            *extensions,
            (x509.BasicConstraints(ca=own is signer, path_length=None), True),
            (x509.SubjectKeyIdentifier.from_public_key(own.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False),
        ):
            builder = builder.add_extension(extension, critical)
        return builder.sign(signer, hashes.SHA384()).public_bytes(Encoding.PEM).decode()

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    # The SuperLink shows the same certificate on loopback.
    hosts = x509.SubjectAlternativeName(map(_host, dict.fromkeys([host, "localhost", "127.0.0.1"])))
    serves = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    authority = certify(issuer, signer, (signs_certificates, True))
    return authority, certify(_name("fedscreen coordinator"), key, (hosts, False), (serves, False))
