from typing import ClassVar, Literal

from healthd.model.table import field
from healthd.settings.model import Section


class HttpSettings(Section):
    """The daemon always listens on its private Unix socket. A port is in addition to that."""

    key: ClassVar[str] = "http"
    user_only: ClassVar[bool] = True

    port: int | None = field(
        default=None, ge=1, le=65535, description="Also listen on this loopback port, for clients that have the token."
    )
    host: Literal["127.0.0.1", "::1"] = field(default="127.0.0.1", description="The loopback address for `port`.")
