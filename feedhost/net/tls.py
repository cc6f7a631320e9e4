"""Verifying servers' TLS certificates."""

from functools import cached_property, partial
from typing import Any

import service_identity
from OpenSSL import SSL
from service_identity import cryptography as identity
from twisted.internet.abstract import isIPAddress
from twisted.internet.interfaces import IOpenSSLClientConnectionCreator as Tls
from twisted.python.failure import Failure
from zope.interface import implementer

from feedhost.net.exchange import FetchError

# By OpenSSL's X509_V_ERR numbers.
_FAULTS = {
    9: "net.certificate_not_yet_valid",
    10: "net.certificate_expired",
    18: "net.certificate_self_signed",
    **dict.fromkeys((2, 19, 20, 21), "net.certificate_untrusted"),
}


class Trust:
    """The system's roots and those in `ca_file`, parsed on first use and then shared."""

    def __init__(self, ca_file: str | None = None) -> None:
        self.ca_file = ca_file

    def for_host(self, hostname: str, certificate: str | None = None) -> Tls:
        """Verified TLS to a name or an IP address. `certificate` is our own PEM, with its key."""
        context = self._identified_context(certificate) if certificate else self._shared
        return _Creator(context, hostname)

    def for_https(self, hostname: str) -> Tls:
        return _Creator(self._shared, hostname, protocol=b"http/1.1")

    def for_gemini(self, hostname: str, faults: list[object]) -> Tls:
        """Takes any certificate, and lists its `faults` for the caller to judge."""
        return _Creator(self._shared, hostname, faults=faults)

    @cached_property
    def _shared(self) -> SSL.Context:
        return self._verifying_context()

    def _verifying_context(self) -> SSL.Context:
        context = SSL.Context(SSL.TLS_CLIENT_METHOD)
        context.set_min_proto_version(SSL.TLS1_2_VERSION)
        context.set_mode(SSL.MODE_RELEASE_BUFFERS)
        context.set_default_verify_paths()
        if self.ca_file:
            try:
                context.load_verify_locations(self.ca_file)
            except SSL.Error:
                raise FetchError("net.bad_ca_file", path=self.ca_file) from None
        return context

    def _identified_context(self, certificate: str) -> SSL.Context:
        context = self._verifying_context()
        try:
            context.use_certificate_chain_file(certificate)
            context.use_privatekey_file(certificate)
            context.check_privatekey()
        except SSL.Error:
            raise FetchError("net.bad_client_certificate", path=certificate) from None
        return context


@implementer(Tls)
class _Creator:
    def __init__(
        self, context: SSL.Context, hostname: str, protocol: bytes = b"", faults: Any = None
    ) -> None:
        self._context, self._protocol, self._faults = context, protocol, faults
        self._name = hostname.removesuffix(".").encode("idna").decode()
        self._is_address = ":" in hostname or isIPAddress(hostname)

    def clientConnectionForTLS(self, tlsProtocol: Any) -> SSL.Connection:
        connection = SSL.Connection(self._context, None)
        if not self._is_address:
            connection.set_tlsext_host_name(self._name.encode())
        if self._protocol:
            connection.set_alpn_protos([self._protocol])
        refuse = tlsProtocol.failVerification if self._faults is None else self._faults.append
        connection.set_verify(SSL.VERIFY_PEER, partial(self._verify, refuse))
        return connection

    def _verify(
        self, refuse: Any, _: object, certificate: Any, code: int, depth: int, valid: int
    ) -> bool:
        if not valid and code in _FAULTS:
            fault = FetchError(_FAULTS[code], host=self._name)
        elif not valid:
            fault = FetchError("net.certificate_invalid", host=self._name, number=code)
        elif depth == 0 and not self._is_named_in(certificate):
            fault = FetchError("net.certificate_for_other_name", host=self._name)
        else:
            return True
        refuse(Failure(fault))
        return self._faults is not None

    def _is_named_in(self, certificate: Any) -> bool:
        check = (
            identity.verify_certificate_ip_address
            if self._is_address
            else identity.verify_certificate_hostname
        )
        try:
            check(certificate.to_cryptography(), self._name)
        except (service_identity.VerificationError, service_identity.CertificateError, ValueError):
            return False
        return True
