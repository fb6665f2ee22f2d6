"""The HTTPS client at both ends of a real federation."""

import ssl

import httpx

TIMEOUT_SECONDS = 30
IDLE_SECONDS = 3  # the SuperLink hangs up after five
DROPPED = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError)
# If this call's answer is lost, so is a message. The site then connects anew, and the coordinator asks again.
NOT_REPEATABLE = "/v1/fleet/pull-messages"


class _Retrying(httpx.HTTPTransport):
    """Tries once more when the other end, or a firewall, has dropped a connection that lay idle."""

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return super().handle_request(request)
        except DROPPED:
            if request.url.path == NOT_REPEATABLE:
                raise
            return super().handle_request(request)


def https_client(address: str, authority: str, proxy: httpx.Proxy | None = None) -> httpx.Client:
    """A client that trusts this certificate authority alone, and takes nothing from the environment."""
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(cadata=authority)
    transport = _Retrying(trust, trust_env=False, proxy=proxy, limits=httpx.Limits(keepalive_expiry=IDLE_SECONDS))
    return httpx.Client(base_url=f"https://{address}", transport=transport, timeout=TIMEOUT_SECONDS, trust_env=False)
