"""The shape of a settings file, table by table."""

import functools
import json
import re
from typing import ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from fallbacks.formats import Format
from fallbacks.values import strings_in
from healthd.model import Role

# A repeated group that ends in a repeat, such as `(a+)+`, can take for ever on one line.
_EXPLOSIVE = re.compile(r"(?<!\\)[*+]\??\)+(?:[*+]|\{\d*,\})")
_PATH = r"^[^\x00]*$"
_OF_ANOTHER_HOST = re.compile(r"(?i)\s*([a-z][a-z0-9+.-]*:(/|\d)|[/\\]{2})")
TEXT = "{text}"
"""In a request to a plain HTTP memory server, it stands for what is stored or searched for."""
_Scalar = str | bool | int | float
Consent = Literal["auto", "ask", "never"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    user_only: ClassVar[bool] = False
    """A cloned repository may not set it."""

    @classmethod
    @functools.cache
    def defaults(cls) -> Self:
        """Without a validator, since building one for each table would slow the start of every command."""
        return cls.model_construct()


class GuardedFiles(Table):
    path: str = Field(min_length=1, pattern=_PATH, description="A file, a folder or a pattern.")
    role: Role = Role.CONFIG
    format: Format | None = Field(default=None, description="By default, from the extension.")
    required: bool | None = Field(
        default=None, description="Whether it is restored if deleted. By default a file is, and a match is not."
    )
    template: str = Field(default="", pattern=_PATH, description="A file to start from when no real copy is left.")
    schema_file: str = Field(
        default="", alias="schema", pattern=_PATH, description="A JSON Schema. What fails it is no good copy."
    )


class BackupSettings(Table):
    """The daemon exports the history on this schedule. The archives hold tokens, and are not encrypted."""

    user_only = True

    folder: str = Field(
        default="",
        pattern=r"^((/|~/)[^\x00]*)?$",
        description="Where the archives go: a folder that exists, from `/` or `~/`. Without one, none is written.",
    )
    every_hours: float = Field(default=24, ge=0.01, le=8760, description="The time between two archives.")
    keep: int = Field(default=7, ge=1, description="How many of this store's archives stay in the folder.")


class CheckSettings(Table):
    enabled: bool = True
    interval: float | None = Field(default=None, ge=0.1, le=31_536_000, description="Seconds between runs.")
    timeout: float | None = Field(default=None, gt=0, le=3600, description="Seconds until it reports `unknown`.")


class DatabaseSettings(Table):
    """Snapshots of agents' SQLite databases."""

    user_only = True

    snapshot_minutes: float = Field(default=60, ge=0, description="How often one that has changed gets a snapshot.")
    max_mib: float = Field(default=64, ge=0, le=512, description="A larger one is checked, but gets no snapshot.")
    copy_credentials: bool = Field(default=False, description="Also copy the credentials that a database holds.")


class DiskSettings(Table):
    """A level is reached when what is free is below both its percentage and its amount."""

    warning_percent: float = Field(default=10, ge=0, le=100, description="Share of space or inodes free at a warning.")
    warning_mib: float = Field(default=1024, ge=0, description="Space free at a warning.")
    warning_inodes: int = Field(default=50_000, ge=0, description="Inodes free at a warning.")
    critical_percent: float = Field(default=2, ge=0, le=100, description="Share of space or inodes free when critical.")
    critical_mib: float = Field(default=100, ge=0, description="Space free when critical.")
    critical_inodes: int = Field(default=1000, ge=0, description="Inodes free when critical.")


class DownloadSettings(Table):
    user_only = True

    v3_source: str = Field(default="", description="Where BMAD v3 comes from: a folder, an archive, or its URL.")
    v3_sha256: str = Field(default="", pattern=r"^([0-9a-fA-F]{64})?$", description="The hash of that archive.")
    timeout: float = Field(default=15, gt=0, le=600, description="Seconds for which a server may be silent.")
    max_mib: float = Field(default=64, gt=0, le=1024, description="The most to download, and the most to unpack.")


class HistorySettings(Table):
    user_only = True

    max_age_days: float = Field(
        default=30, gt=0, description="How long a repair is kept, and a version once another has replaced it."
    )
    max_mib: float = Field(
        default=256, gt=0, description="Past this size, versions from within a day go before days, large ones first."
    )
    max_versions: int = Field(
        default=50,
        ge=1,
        description="Versions kept of one file, besides its first and any that ended a day or stood for two hours.",
    )


class HttpSettings(Table):
    """The daemon always listens on its private Unix socket. A port is in addition to that."""

    user_only = True

    port: int | None = Field(
        default=None, ge=1, le=65535, description="Also listen on this loopback port, for clients that have the token."
    )
    host: Literal["127.0.0.1", "::1"] = Field(default="127.0.0.1", description="The loopback address for `port`.")


class IgnoreSettings(Table):
    paths: list[str] = Field(default_factory=list, description="Paths, folders or patterns to leave unguarded.")
    codes: list[str] = Field(default_factory=list, description="Finding codes, or patterns such as `*.wiped`, to drop.")


class LearningSettings(Table):
    user_only = True

    sync: bool = Field(default=False, description="Share lessons with other machines through the memory server.")


class LoadingSettings(Table):
    """For `resolve` and `consult`, when a file does not load in time."""

    retry_seconds: float = Field(default=3, ge=0, le=30, description="The longer limit of the second try.")
    chunks_kib: int = Field(default=64, ge=4, le=4096, description="How much of the file's start is read in chunks.")


class HttpRequest(Table):
    path: str = Field(default="", description="Added to the server's `url`.")
    method: Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH"] | None = Field(
        default=None, description="By default GET, or POST where there is `json`."
    )
    query: dict[str, _Scalar | list[_Scalar]] = Field(default_factory=dict, description="The URL's parameters.")
    body: JsonValue = Field(default=None, alias="json", description="The body.")

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.body is None else "POST")

    @property
    def only_reads(self) -> bool:
        return self.verb in ("GET", "HEAD", "OPTIONS")

    @property
    def templates(self) -> list[str]:
        return list(strings_in([self.path, self.query, self.body]))

    @property
    def takes_text(self) -> bool:
        return any(TEXT in one for one in self.templates)

    @property
    def as_written(self) -> dict[str, JsonValue]:
        return self.model_dump(by_alias=True, exclude_defaults=True)

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: object) -> object:
        return method.upper() if isinstance(method, str) else method

    @model_validator(mode="after")
    def _check(self) -> Self:
        if _OF_ANOTHER_HOST.match(self.path):
            raise ValueError("`path` is added to `url`, and may not name a host")
        if re.search(r"[\x00-\x1f\x7f#]", self.path):
            raise ValueError("`path` may not hold a control character or a #")
        json.dumps(self.body, allow_nan=False)
        return self


class HttpRequests(Table):
    """With any of these, a memory server is spoken to in plain HTTP, not MCP."""

    probe: HttpRequest | None = Field(default=None, description="A read that shows the server to be well.")
    add: HttpRequest | None = Field(default=None, description="Stores `{text}`.")
    search: HttpRequest | None = Field(default=None, description="Searches for `{text}`.")

    @property
    def requests(self) -> dict[str, HttpRequest]:
        return {name: request for name in HttpRequests.model_fields if (request := getattr(self, name))}

    @model_validator(mode="after")
    def _check_requests(self) -> Self:
        if self.add and not self.add.takes_text:
            raise ValueError(f"`add` has no {TEXT} in a value, so it would not send the text")
        return self


class MemoryServer(HttpRequests):
    command: str = Field(default="", description="The program of a stdio server.")
    args: list[str] = Field(default_factory=list, description="Its arguments.")
    env: dict[str, str] = Field(default_factory=dict, description="Variables added to its environment.")
    cwd: str = Field(default="", description="Its folder; by default the workspace.")
    url: str = Field(default="", description="The address of an SSE, streamable HTTP or plain HTTP server.")
    transport: Literal["", "sse", "http"] = Field(default="", description="By default both are tried.")
    headers: dict[str, str] = Field(default_factory=dict, description="Sent with each request. `${NAME}` is expanded.")
    profile: str = Field(default="", description="By default, chosen by the server's tools.")

    @model_validator(mode="after")
    def _check_plain_http(self) -> Self:
        if self.requests and (self.command or self.transport):
            raise ValueError("`probe`, `add` and `search` are for plain HTTP, and `command` and `transport` for MCP")
        if self.requests and not self.url.lower().startswith(("http://", "https://", "${")):
            raise ValueError("`probe`, `add` and `search` need a `url` that begins with http:// or https://")
        return self


class MemorySettings(Table):
    """Memory servers, and the queue that stands in for them in an outage."""

    servers: dict[str, MemoryServer] = Field(
        default_factory=dict, description="Servers that no agent's config names, on MCP or plain HTTP."
    )
    include: list[str] = Field(
        default_factory=list, description="MCP entries that are memory servers, whatever their name."
    )
    exclude: list[str] = Field(default_factory=list, description="MCP entries that are not.")
    timeout: float = Field(default=10, gt=0, le=600, description="Seconds that a server may take over one call.")
    max_queued: int = Field(default=50_000, ge=1, description="The most writes that wait for one server.")
    max_queue_mib: float = Field(default=64, gt=0, le=1024, description="The most that one server's queue holds.")


class NotifySettings(Table):
    user_only = True

    desktop: bool = Field(default=True, description="Show notices on the desktop, where there is one.")
    journal: bool = Field(default=True, description="Write notices to systemd's journal, where there is one.")
    urls: list[str] = Field(
        default_factory=list, description="Apprise URLs to send notices to. Needs the `notify` extra."
    )
    limit: int = Field(default=6, ge=1, le=1000, description="At most this many notices in each `window`.")
    window: float = Field(default=600, gt=0, le=604_800, description="Seconds. What is held back is sent as one.")


class ServiceEntry(Table):
    url: str = Field(max_length=2000, description="Answers a GET with 2xx while the service is well.")
    restart: list[str] = Field(
        default_factory=list, max_length=200, description="The program that restarts it, and its arguments. No shell."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("`url` must begin with http:// or https://, and name a host")
        if "@" in parts.netloc or re.search(r"[\x00-\x20\x7f]", self.url):
            raise ValueError("`url` may not hold a user name, a password, a space or a control character")
        if self.restart[:1] == [""] or any("\0" in word for word in self.restart):
            raise ValueError("`restart` must begin with a program, and may not hold a NUL")
        return self


class StoreSettings(Table):
    """healthd's own state directory."""

    user_only = True

    reserve_mib: float = Field(
        default=1,
        ge=0,
        le=1024,
        description="Space held back for healthd's own use on a full disk. It is never over 1% of the disk.",
    )


class TranscriptSettings(Table):
    """Agents' session transcripts."""

    user_only = True

    read_mib: float = Field(default=128, ge=0, description="How much one run reads. Of the rest it checks the ends.")
    max_mib: float = Field(default=128, ge=0, le=2048, description="The largest transcript that is mended.")
    quiet_seconds: float = Field(default=30, ge=0, description="A transcript written more recently is not mended.")


class TriageRule(Table):
    name: str = Field(default="own", min_length=1, description="Shown as the `rule` of an answer.")
    match: str = Field(pattern=r"\S", max_length=4000, description="Regular expressions for the output, one a line.")
    unless: str = Field(default="", max_length=4000, description="The rule does not apply if one of these matches.")
    command: str = Field(default="", max_length=4000, description="The rule applies only to commands that match.")
    category: (
        Literal["TOOL_FAILURE", "BUILD_ERROR", "TEST_FAILURE", "TYPE_ERROR", "RUNTIME_ERROR", "EXTERNAL_ERROR"] | None
    ) = Field(default=None, description="By default, what the built-in rules say.")
    nature: Literal["transient", "structural"] | None = Field(default=None, description="Whether a retry may help.")
    escalate: Literal["permission", "credentials", "architecture", "scope"] | None = Field(
        default=None, description="Why the user is needed at once."
    )
    action: Literal["skip", "escalate"] | None = Field(default=None, description="For an error that no fix helps.")
    cause: str = Field(default="", description="The likely cause.")
    advice: str = Field(default="", description="What to do.")

    @model_validator(mode="after")
    def _check_patterns(self) -> Self:
        for pattern in "\n".join((self.match, self.unless, self.command)).split("\n"):
            try:
                re.compile(pattern.strip())
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
            if _EXPLOSIVE.search(pattern):
                raise ValueError(f"{pattern!r} repeats a repeat, which can take exponential time")
        return self


class TriageSettings(Table):
    policy: Literal["default", "goodvibes", "hive", "wren"] = Field(
        default="default", description="How many attempts an error gets: 3, 3, 2 (one retry) or 5."
    )
    attempts: int | None = Field(default=None, ge=1, le=10, description="Overrides the policy's number of attempts.")
    loops: bool = Field(default=True, description="Whether the hooks tell an agent that it is in a loop.")
    rules: list[TriageRule] = Field(
        default_factory=list, max_length=500, description="Tried in order, before the built-in ones."
    )


class SettingsFile(Table):
    files: list[GuardedFiles] = Field(default_factory=list)
    checks: dict[str, CheckSettings] = Field(default_factory=dict)
    remedies: dict[str, Consent] = Field(default_factory=dict)
    services: dict[str, ServiceEntry] = Field(default_factory=dict)
    backup: BackupSettings = Field(default_factory=BackupSettings.defaults)
    databases: DatabaseSettings = Field(default_factory=DatabaseSettings.defaults)
    disk: DiskSettings = Field(default_factory=DiskSettings.defaults)
    download: DownloadSettings = Field(default_factory=DownloadSettings.defaults)
    history: HistorySettings = Field(default_factory=HistorySettings.defaults)
    http: HttpSettings = Field(default_factory=HttpSettings.defaults)
    ignore: IgnoreSettings = Field(default_factory=IgnoreSettings.defaults)
    learning: LearningSettings = Field(default_factory=LearningSettings.defaults)
    loading: LoadingSettings = Field(default_factory=LoadingSettings.defaults)
    memory: MemorySettings = Field(default_factory=MemorySettings.defaults)
    notify: NotifySettings = Field(default_factory=NotifySettings.defaults)
    store: StoreSettings = Field(default_factory=StoreSettings.defaults)
    transcripts: TranscriptSettings = Field(default_factory=TranscriptSettings.defaults)
    triage: TriageSettings = Field(default_factory=TriageSettings.defaults)


class Settings(SettingsFile):
    """The settings in force for one scope."""

    refused: tuple[str, ...] = ()
    """What the workspace asked for and may not have."""
