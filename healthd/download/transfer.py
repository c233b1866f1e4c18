"""One bounded GET, with a progress bar on a terminal."""

import contextlib
import functools
import http.client
import math
import os
import ssl
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from urllib.parse import urlsplit

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from healthd import __version__
from healthd.errors import HealthdError, describe
from healthd.system import progress

_CHUNK = 65536
_LONGEST_SECONDS = 600
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


@dataclass(frozen=True)
class Client:
    timeout: float
    limit: int
    proxy: str = ""
    """Without one, the environment's proxy variables count."""
    ca_file: str = ""

    def get(self, url: str, *, label: str = "", accept: str = "*/*", authorization: str = "") -> bytes:
        """A `label` asks for a progress bar."""
        address = urlsplit(url)
        host = address.netloc.rpartition("@")[2]
        if address.scheme not in ("http", "https") or not host:
            raise HealthdError("download_failed", f"{url} is not an http or https address.")
        request = urllib.request.Request(url, headers={"Accept": accept, "User-Agent": f"healthd/{__version__}"})
        if authorization:
            request.add_unredirected_header("Authorization", authorization)
        retrying = Retrying(
            retry=retry_if_exception(_is_transient),
            stop=stop_after_attempt(3),
            wait=wait_exponential(0.2),
            reraise=True,
        )
        try:
            return retrying(self._once, request, label)
        except urllib.error.HTTPError as error:
            code = "offline" if error.code in _TRANSIENT_STATUSES else "download_failed"
            raise HealthdError(code, f"{host} answered {error.code} {error.reason} for {address.path}.") from None
        except (OSError, http.client.HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error) if isinstance(error, urllib.error.URLError) else error
            why = describe(cause) if isinstance(cause, Exception) else cause
            raise HealthdError("offline", f"Could not reach {host} ({why}), so you may be offline.") from None

    def _once(self, request: urllib.request.Request, label: str) -> bytes:
        began, data = time.monotonic(), bytearray()
        with self._opener.open(request, timeout=self.timeout) as response:
            size = response.length
            with progress.doing(f"Downloading {label}", size, after=0 if label else math.inf) as advance:
                while (size or 0) <= self.limit and len(data) <= self.limit and (chunk := response.read1(_CHUNK)):
                    data += chunk
                    advance(len(chunk))
                    if time.monotonic() - began > _LONGEST_SECONDS:
                        raise TimeoutError("the download is too slow")
        if max(size or 0, len(data)) > self.limit:
            raise HealthdError("limit", f"The download is refused: it is over {self.limit / 2**20:g} MiB.")
        if size and len(data) < size:
            raise ConnectionResetError("the download was cut short")
        return bytes(data)

    @functools.cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        """It speaks HTTP alone, so that no redirect leads to a file or to FTP."""
        context = ssl.create_default_context()
        for file in filter(None, (self.ca_file, os.environ.get("NODE_EXTRA_CA_CERTS"))):
            with contextlib.suppress(OSError):
                context.load_verify_locations(file)
        opener = urllib.request.OpenerDirector()
        for handler in (
            urllib.request.ProxyHandler(dict.fromkeys(("http", "https"), self.proxy) if self.proxy else None),
            urllib.request.HTTPHandler(),
            urllib.request.HTTPSHandler(context=context),
            urllib.request.HTTPRedirectHandler(),
            urllib.request.HTTPDefaultErrorHandler(),
            urllib.request.HTTPErrorProcessor(),
            urllib.request.UnknownHandler(),
        ):
            opener.add_handler(handler)
        return opener


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code in _TRANSIENT_STATUSES
    return isinstance(getattr(error, "reason", error), ConnectionResetError | http.client.IncompleteRead)
