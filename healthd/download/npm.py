"""One package on the user's npm registry, reached with the user's own npm settings."""

import base64
import functools
import hashlib
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from fallbacks.formats import decode_text
from healthd.documents import table_at, text_at
from healthd.download.transfer import Client
from healthd.errors import HealthdError
from healthd.probes.files import read_state
from healthd.system import places
from healthd.variables import NPM, expand

_PUBLIC = "https://registry.npmjs.org/"
_ABBREVIATED = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*"
_PREFIX = "npm_config_"


class Package:
    def __init__(self, name: str, client: Client) -> None:
        self._name = name
        self._settings = settings = _npm_settings()
        address = urlsplit(settings.get("registry") or _PUBLIC)
        login, _, host = address.netloc.rpartition("@")
        self._registry = f"{address.scheme}://{host}{address.path.rstrip('/')}/"
        if login:
            settings.setdefault(f"//{host}/:_auth", base64.b64encode(unquote(login).encode()).decode())
        proxy = settings.get("https-proxy") or settings.get("proxy", "")
        is_direct = proxy in ("false", "null") or _is_listed(host, settings.get("noproxy", ""))
        self._client = replace(client, proxy="" if is_direct else proxy, ca_file=settings.get("cafile", ""))

    def versions(self, major: int) -> list[str]:
        """Without prereleases, newest first."""
        found = [name for name in self._versions if re.fullmatch(rf"{major}\.\d+\.\d+", name)]
        if not found:
            raise HealthdError("download_failed", f"{self._registry} has no {self._name} {major}.x.")
        return sorted(found, key=lambda name: [int(part) for part in name.split(".")], reverse=True)

    def tarball(self, version: str) -> bytes:
        """Checked against the hash that the registry gives."""
        dist, label = table_at(self._versions, version, "dist"), f"{self._name}@{version}"
        if not (url := text_at(dist, "tarball")):
            raise HealthdError("download_failed", f"{self._registry} has no {label}.")
        # A mirror often repeats the public registry's addresses. npm reads them as the mirror's own.
        url = self._registry + url.removeprefix(_PUBLIC) if url.startswith(_PUBLIC) else url
        data = self._client.get(url, label=label, authorization=self._authorization(url))
        if not _has_registry_hash(data, dist):
            raise HealthdError("bad_hash", f"{label} does not have the hash that the registry gives, so it is refused.")
        return data

    @functools.cached_property
    def _versions(self) -> dict[str, Any]:
        url = self._registry + self._name
        data = self._client.get(url, accept=_ABBREVIATED, authorization=self._authorization(url))
        try:
            return table_at(json.loads(data), "versions")
        except (ValueError, RecursionError):
            raise HealthdError("download_failed", f"{self._registry} did not answer as an npm registry does.") from None

    def _authorization(self, url: str) -> str:
        """A token goes only to the address that it was saved for."""
        place = url.partition(":")[2]
        while (place := place.rpartition("/")[0]).strip("/"):
            token, basic, user, password = (
                self._settings.get(f"{place}/:{key}") or self._settings.get(f"{place}:{key}")
                for key in ("_authToken", "_auth", "username", "_password")
            )
            if user and password and not basic:
                basic = base64.b64encode(user.encode() + b":" + base64.b64decode(password + "==")).decode()
            if token or basic:
                return f"Bearer {token}" if token else f"Basic {basic}"
        return ""


def _is_listed(host: str, noproxy: str) -> bool:
    """A name stands for its subdomains too, and for every port unless it gives one."""
    names = tuple(f".{name}" for part in noproxy.lower().split(",") if (name := part.strip().lstrip(".")))
    return noproxy == "*" or any(f".{form.lower()}".endswith(names) for form in (host, re.sub(r":\d*$", "", host)))


def _has_registry_hash(data: bytes, dist: dict[str, Any]) -> bool:
    claims = text_at(dist, "integrity").split()
    for algorithm in ("sha512", "sha384", "sha256", "sha1"):
        if any(claim.startswith(f"{algorithm}-") for claim in claims):
            return f"{algorithm}-{base64.b64encode(hashlib.new(algorithm, data).digest()).decode()}" in claims
    return hashlib.sha1(data).hexdigest() == text_at(dist, "shasum").lower()


def _npm_settings() -> dict[str, str]:
    """The environment beats the user's file, and that beats the global one.

    npm is not asked, because it would also read the workspace's `.npmrc`.
    """
    environment = {
        _key(name[len(_PREFIX) :]): value
        for name, value in sorted(os.environ.items())
        if name.lower().startswith(_PREFIX) and value
    }
    if project := environment.get("local-prefix"):
        # Under `npm run` or `npx`, npm has put the project's settings in the environment.
        is_home = os.path.realpath(project) == places.user_home()
        theirs = {} if is_home else _read_npmrc(Path(project, ".npmrc"))
        environment = {key: value for key, value in environment.items() if key not in theirs}
    settings = {**_read_npmrc(Path(environment.get("userconfig") or Path(places.user_home(), ".npmrc"))), **environment}
    node = shutil.which("node")
    prefix = settings.get("prefix") or os.environ.get("PREFIX") or (node and Path(node).resolve().parents[1])
    file = settings.get("globalconfig") or (prefix and Path(prefix, "etc/npmrc"))
    return {**(_read_npmrc(Path(file)) if file else {}), **settings}


def _key(name: str) -> str:
    return name if name.startswith("//") else name.lower().replace("_", "-")


def _read_npmrc(path: Path) -> dict[str, str]:
    settings = {}
    for line in decode_text(read_state(Path(os.path.expanduser(path)), limit=2**20).data).splitlines():
        key, is_set, value = (part.strip() for part in line.partition("="))
        if key.startswith("["):
            break
        if is_set and not key.startswith((";", "#")):
            quoted = re.match(r"""(["'])(.*)\1""", value)
            value = quoted[2] if quoted else re.split("[;#]", value)[0].strip()
            settings[expand(key, os.environ, NPM)] = expand(value, os.environ, NPM)
    return settings
