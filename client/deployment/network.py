"""A site's way out through its hospital's network, and the true cause when that fails."""

import ssl
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from cryptography import x509
from requests.utils import get_environ_proxies, select_proxy

from exchange.documents import Invitation
from exchange.flower_internals import FleetApi
from runs.errors import UserError
from runs.progress import duration

SECONDS_AHEAD, SECONDS_BEHIND = 5, 300  # that the SuperLink tolerates in a signed time
NOT_ENROLLED = "The coordinator refuses this site's key: it has not enrolled the site, or has revoked it."
ALREADY_ONLINE = (
    "This site's key is already online, from a copy of its folder or another program. Stop that one. "
    "If it has just stopped, this clears within half a minute."
)


def proxy_for(address: str) -> httpx.Proxy | None:
    """The proxy that https_proxy, all_proxy and no_proxy, or the system's settings, give for this address."""
    url = f"https://{address}"
    if not (proxy := select_proxy(url, get_environ_proxies(url))):
        return None
    try:
        return httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}")
    except (ValueError, httpx.InvalidURL):
        # The value is not shown, as it may hold a password.
        raise UserError("https_proxy or all_proxy must look like http://HOST:PORT or socks5://HOST:PORT.") from None


class _Seen(Exception):
    """Ends a connection after its handshake."""


def _shown_certificate(address: str, proxy: httpx.Proxy | None) -> x509.Certificate | None:
    """The certificate of whoever answers at the address. No request is sent."""
    shown: list[bytes] = []

    def trace(event: str, details: dict[str, Any]) -> None:
        if event.endswith("start_tls.complete"):
            shown.append(details["return_value"].get_extra_info("ssl_object").getpeercert(True))
        elif event.endswith("send_request_headers.started") and details["request"].method != b"CONNECT":
            raise _Seen

    try:
        with httpx.Client(verify=False, proxy=proxy, trust_env=False) as client, suppress(_Seen):
            client.head(f"https://{address}", extensions={"trace": trace})
        return x509.load_der_x509_certificate(shown[-1])
    except (httpx.HTTPError, ValueError):
        return None


def _certificate_fault(error: Exception, invitation: Invitation, proxy: httpx.Proxy | None) -> str:
    address, authority = invitation.address, x509.load_pem_x509_certificate(invitation.authority.encode())
    if "not yet valid" in str(error) or "has expired" in str(error):
        return (
            f"The coordinator's certificate holds from {authority.not_valid_before_utc:%Y-%m-%d} to "
            f"{authority.not_valid_after_utc:%Y-%m-%d}, and this computer's clock says {datetime.now(UTC):%Y-%m-%d}. "
            "Set the clock, or if it is right, ask the coordinator for a new federation."
        )
    if (shown := _shown_certificate(address, proxy)) and shown.issuer != authority.subject:
        return (
            f"{address} answers with a certificate from {shown.issuer.rfc4514_string()!r}, so nothing was sent. "
            "A proxy or virus scanner that inspects TLS does that. Ask your IT to exempt this address from inspection."
        )
    return (
        f"{address} does not have the invitation's certificate, so nothing was sent. "
        "Ask the coordinator for a current invitation."
    )


def _clock_fault(response: httpx.Response) -> str:
    ahead = 0.0
    with suppress(ValueError):
        ahead = (datetime.now(UTC) - parsedate_to_datetime(response.headers.get("date"))).total_seconds()
    return (
        f"This computer's clock is {duration(abs(ahead))} {'ahead of' if ahead > 0 else 'behind'} the coordinator's. "
        f"It may be {duration(SECONDS_AHEAD)} ahead or {duration(SECONDS_BEHIND)} behind. Set the one that is wrong."
    )


def is_certificate_fault(error: Exception) -> bool:
    """Whether the other end could not prove that it is the coordinator."""
    return isinstance(error, httpx.ConnectError | ssl.SSLError) and "CERTIFICATE_VERIFY_FAILED" in str(error)


def explain(error: Exception, invitation: Invitation, proxy: httpx.Proxy | None, api: FleetApi) -> str:
    """Why a call failed, and who can mend it."""
    address, via = invitation.address, f"the proxy {proxy.url.netloc.decode()}" if proxy else ""
    if is_certificate_fault(error):
        return _certificate_fault(error, invitation, proxy)
    if isinstance(error, httpx.ProxyError):
        if str(error).startswith("407"):
            return f"To reach {address}, {via} wants a login (407). Set https_proxy=http://USER:PASSWORD@HOST:PORT."
        if str(error).startswith("403"):
            return f"Connections to {address} are forbidden by {via} (403). Ask your IT to allow that host and port."
        return f"No connection to {address}: {via} answers {str(error)!r}."
    if isinstance(error, httpx.HTTPStatusError) and error.request.url.path.endswith("activate-node"):
        if error.response.status_code == httpx.codes.UNAUTHORIZED:
            return _clock_fault(error.response)
        with suppress(httpx.HTTPError):
            if error.response.status_code == httpx.codes.PRECONDITION_FAILED:
                return ALREADY_ONLINE if api.is_enrolled() else NOT_ENROLLED
    reason = f" ({error})" if isinstance(error, httpx.TransportError) and str(error) else ""
    return f"No connection to {address}{f' through {via}' * bool(via)}{reason}."
