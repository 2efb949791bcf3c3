"""Fetching a list. Messages are our own, since a library's may quote the URL and its token."""

from dataclasses import dataclass
from http.client import responses

import aiohttp

from sitesieve.fetch.dns import Dns
from sitesieve.fetch.download import Resolver
from sitesieve.fetch.routes import Routes
from sitesieve.policy.schema import Network
from sitesieve.tls.roots import tls_context
from sitesieve_model.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_SECONDS = 600
MAX_SILENCE = 30


class DownloadFailed(InputError):
    pass


@dataclass(frozen=True)
class Download:
    data: bytes  # still compressed, if it came so
    etag: str | None
    framed: bool  # the server said where it ends, so a cut would have been seen


async def download(
    url: str, etag: str | None, upstream: str | None, network: Network
) -> Download | None:
    """The list at `url`, or None if it is still the one that `etag` names."""
    try:
        tls = tls_context(network.ca_file)
    except (InputError, OSError):
        raise DownloadFailed(
            f"{network.ca_file} holds no PEM certificate that can be read"
        ) from None
    headers = {"User-Agent": "sitesieve", "Accept-Encoding": "gzip"}
    if etag:
        headers["If-None-Match"] = etag
    timeout = aiohttp.ClientTimeout(total=MAX_SECONDS, connect=MAX_SILENCE, sock_read=MAX_SILENCE)
    connector = aiohttp.TCPConnector(resolver=Resolver(Routes(network, Dns())), ssl=tls)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, auto_decompress=False) as session,
            session.get(url, headers=headers, proxy=upstream, timeout=timeout) as response,
        ):
            return None if etag and response.status == 304 else await _read(response)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise DownloadFailed(_explain(error)) from None


async def _read(response: aiohttp.ClientResponse) -> Download:
    if response.status != 200:
        phrase = responses.get(response.status, "")
        raise DownloadFailed(f"the server answered {response.status} {phrase}".strip())
    schemes = [step.url.scheme for step in (*response.history, response)]
    if schemes[0] == "https" and "http" in schemes:
        raise DownloadFailed("the server redirected from https to http, where anyone can edit it")
    too_large = DownloadFailed(f"it is larger than {MAX_BYTES >> 20} MB")
    if (response.content_length or 0) > MAX_BYTES:
        raise too_large
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > MAX_BYTES:
            raise too_large
    framed = response.content_length is not None or "Transfer-Encoding" in response.headers
    return Download(bytes(data), response.headers.get("ETag"), framed)


def _explain(error: Exception) -> str:
    match error:
        case TimeoutError():
            return (
                f"timed out: the limits are {MAX_SILENCE} s of silence and {MAX_SECONDS} s in all"
            )
        case aiohttp.ClientConnectorCertificateError():
            return (
                "the server's certificate is not trusted; "
                "if its issuer is your own, name it in network.ca_file"
            )
        case aiohttp.ClientConnectorDNSError():
            return "cannot find the server's address"
        case aiohttp.ClientProxyConnectionError():
            return "cannot connect to the upstream proxy"
        case aiohttp.ClientConnectorError():
            return "cannot connect to the server"
        case aiohttp.ClientHttpProxyError():
            return f"the upstream proxy answered {error.status}"
        case aiohttp.TooManyRedirects():
            return "the server redirects without end"
        case aiohttp.ClientPayloadError() | aiohttp.ClientConnectionError():
            return "the download was cut short"
        case ValueError():
            return "its URL, or one that it redirects to, is not valid"
    return "the server's answer is not valid HTTP"
