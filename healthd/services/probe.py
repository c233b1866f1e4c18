"""One GET, to the address that was named and to no other: through no proxy, and after no redirect that leaves it."""

import contextlib
import http.client
import socket
import ssl
import threading
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from healthd.documents import json_in, text_at
from healthd.errors import describe
from healthd.mcp_client.transport import is_loopback

_MOST_REDIRECTS = 3
_READ_BYTES = 4096
_AS_IS = "%/:=&?~+!$,;'@()*[]"
_IN_BETWEEN = ("starting", "draining", "stopping")


class Reply(Enum):
    WELL = auto()
    IN_BETWEEN = auto()
    """It says that it is starting or draining."""
    REFUSED = auto()
    SILENT = auto()
    GARBLED = auto()
    ERROR = auto()
    UNCLEAR = auto()
    """The fault may be the URL's, or the network's."""


class Answer(NamedTuple):
    reply: Reply
    clause: str = ""
    """Follows the service's name."""


def ask(url: str, seconds: float) -> Answer:
    for _ in range(_MOST_REDIRECTS + 1):
        result = _get(urlsplit(url), seconds)
        if isinstance(result, Answer):
            return result
        try:
            target = urljoin(url, result)
        except ValueError:
            break
        if urlsplit(target)[:2] != urlsplit(url)[:2]:
            return Answer(Reply.UNCLEAR, "redirects to another address, which healthd does not follow")
        url = target
    return Answer(Reply.UNCLEAR, "redirects without end")


def _get(url: SplitResult, seconds: float) -> Answer | str:
    """Or where it redirects to."""
    with contextlib.closing(_connection(url, seconds)) as connection:
        try:
            connection.connect()
        except ConnectionRefusedError:
            return Answer(Reply.REFUSED, "is not running: nothing listens at its address")
        except (OSError, ValueError) as error:
            if isinstance(error, TimeoutError) and is_loopback(url.geturl()):
                return _silent(seconds)
            return Answer(Reply.UNCLEAR, f"could not be reached ({describe(error)})")
        # A socket's own time limit starts anew with each byte.
        is_late = threading.Event()
        timer = threading.Timer(seconds, _cut_off, (connection.sock, is_late))
        timer.daemon = True
        timer.start()
        try:
            connection.request("GET", quote(url._replace(scheme="", netloc="", fragment="").geturl() or "/", _AS_IS))
            with connection.getresponse() as response:
                result = _judge(response)
        except TimeoutError:
            is_late.set()
        except (OSError, ValueError, http.client.HTTPException):
            result = Answer(Reply.GARBLED, "takes connections, but gives no answer in HTTP")
        finally:
            timer.cancel()
    return _silent(seconds) if is_late.is_set() else result


def _connection(url: SplitResult, seconds: float) -> http.client.HTTPConnection:
    host = url.hostname or ""
    if url.scheme == "http":
        return http.client.HTTPConnection(host, url.port or 80, seconds)
    context = None
    if is_loopback(url.geturl()):
        # A local service signs its own certificate, and is sent nothing.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return http.client.HTTPSConnection(host, url.port or 443, timeout=seconds, context=context)


def _cut_off(link: socket.socket, is_late: threading.Event) -> None:
    is_late.set()
    with contextlib.suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)


def _silent(seconds: float) -> Answer:
    return Answer(Reply.SILENT, f"does not answer within {seconds:g} s")


def _judge(response: http.client.HTTPResponse) -> Answer | str:
    status = response.status
    if 200 <= status < 300:
        return Answer(Reply.WELL)
    if 300 <= status < 400 and (location := response.getheader("location")):
        return location
    if status == 503:
        said = text_at(json_in(response.read(_READ_BYTES)), "status").lower()
        if said in _IN_BETWEEN or response.getheader("retry-after"):
            return Answer(Reply.IN_BETWEEN, f"is {said if said in _IN_BETWEEN else 'unavailable for now'}")
    return Answer(Reply.ERROR if status >= 500 else Reply.UNCLEAR, f"answers HTTP {status}")
