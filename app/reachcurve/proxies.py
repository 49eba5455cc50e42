"""Connections to one address through the environment's proxies, for the client and for webhooks."""

import ipaddress
import ssl
import urllib.request
from typing import TypeVar

import httpx

from reachcurve.errors import InvalidInput

Pool = TypeVar("Pool", httpx.HTTPTransport, httpx.AsyncHTTPTransport)


def connections_to(base: httpx.URL, kind: type[Pool]) -> Pool:
    """Only this address's proxy is set up, so settings that are meant for other hosts cannot cause a failure."""
    proxy = proxy_for(base)
    uses_tls = base.scheme == "https" or proxy is not None  # loading the authorities takes longer than a request
    try:
        return kind(proxy=proxy, trust_env=uses_tls, verify=uses_tls or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    except ImportError:
        raise InvalidInput("the environment names a SOCKS proxy; `pip install 'httpx[socks]'` to use it") from None
    except OSError as error:
        raise InvalidInput(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read ({error}); mend or unset it") from None
    except (ValueError, httpx.InvalidURL):  # its message may show a password
        raise InvalidInput("HTTP_PROXY, HTTPS_PROXY or ALL_PROXY must look like http://host:port") from None


def proxy_for(base: httpx.URL) -> str | None:
    """A proxy cannot reach this machine's own server. NO_PROXY may list names, addresses and networks."""
    proxies = urllib.request.getproxies()
    proxy = proxies.get(base.scheme) or proxies.get("all")
    direct = ["127.0.0.0/8", "::1", *proxies.get("no", "").split(",")]
    if not proxy or base.host == "localhost" or any(_is_in(base.host, network) for network in direct):
        return None
    if urllib.request.proxy_bypass(base.netloc.decode()) or f"{base.scheme}://{base.host}" in map(str.strip, direct):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_in(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network.strip(), strict=False)
    except ValueError:
        return False
