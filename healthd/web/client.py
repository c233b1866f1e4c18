"""Ask the running daemon something, over its Unix socket."""

import http.client
import json
from pathlib import Path
from typing import Any

from healthd.errors import HealthdError, describe
from healthd.web.sockets import connect_to, socket_path


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: Path, seconds: float) -> None:
        super().__init__("localhost")
        self._path, self._seconds = path, seconds

    def connect(self) -> None:
        self.sock = connect_to(self._path, self._seconds)


def ask_daemon(home: Path, method: str, route: str, seconds: float = 20) -> dict[str, Any]:
    connection = UnixConnection(socket_path(home), seconds)
    try:
        connection.request(method, route)
        answer: dict[str, Any] = json.load(connection.getresponse())
    except (FileNotFoundError, ConnectionRefusedError):
        message = "The daemon is not running. Start it with `healthd run`, or `healthd service install`."
        raise HealthdError("not_running", message) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise HealthdError("no_answer", f"The daemon did not answer: {describe(error)}.") from None
    finally:
        connection.close()
    if "error" in answer:
        raise HealthdError(answer["error"]["code"], answer["error"]["message"])
    return answer
