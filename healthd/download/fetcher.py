"""The files of a release, at the version that is installed."""

import os
from pathlib import Path

from fallbacks.formats import Format
from fallbacks.stand_ins import is_stand_in
from healthd.documents import parsed, text_at
from healthd.download.archives import read_archive, read_folder
from healthd.download.cache import Fetched, ReleaseCache
from healthd.download.npm import Package
from healthd.download.transfer import Client
from healthd.errors import HealthdError, describe
from healthd.layouts.bmad._common import as_shipped
from healthd.layouts.bmad.releases import Archive, Release, Shipped
from healthd.model import Kind, sha_of
from healthd.probes.files import read_state
from healthd.system import clock, places
from healthd.workspace.scope import Scope

_FAILURE_HELD_SECONDS = 20
_MOST_VERSIONS_TRIED = 40
_LEAST_LIKENESS = 0.75


def fetch(scope: Scope, release: Release, source: str = "", sha256: str = "") -> Fetched:
    """`source` is a folder, an archive or a URL to use instead of the usual one."""
    cache = ReleaseCache.of(scope)
    if (fetched := cache.fetched.get(release.base)) and release.version in ("", fetched.version):
        return fetched
    if cache.failure and clock.now() - cache.failed_at < _FAILURE_HELD_SECONDS:
        raise cache.failure
    settings = scope.settings.download
    client = Client(settings.timeout, int(settings.max_mib * 2**20))
    if not source and not release.package:
        source, sha256 = settings.v3_source or release.archive_url, sha256 or settings.v3_sha256
    try:
        fetched = _from_source(release, client, source, sha256) if source else _from_npm(scope, release, client)
    except HealthdError as error:
        cache.failure, cache.failed_at = error, clock.now()
        raise
    cache.fetched[release.base] = fetched
    return fetched


def _from_source(release: Release, client: Client, source: str, sha256: str) -> Fetched:
    path = Path(places.user_home(), os.path.expanduser(source))
    if "://" in source:
        archive = _checked(client.get(source, label=release.title), sha256, source, client.limit)
    elif path.is_dir():
        if sha256:
            raise HealthdError("usage", f"{path} is a folder, which has no hash to check.")
        try:
            archive = read_folder(path, client.limit)
        except OSError as error:
            raise HealthdError("download_failed", f"{describe(error)}.") from None
    elif (state := read_state(path, limit=client.limit)).kind is Kind.FILE:
        archive = _checked(state.data, sha256, source, client.limit)
    else:
        raise HealthdError("download_failed", f"Cannot read {path}: {state.problem or 'it is not there'}.")
    about = parsed(archive.get("package.json", Shipped(b"")).data, Format.JSON)
    version = text_at(about, "version") if release.package else ""
    if release.package and (not version.startswith(f"{release.major}.") or release.version not in ("", version)):
        raise HealthdError("download_failed", f"{source} is not the package of {release.title}.")
    return Fetched(release, version, archive, release.unpack(archive, version))


def _checked(data: bytes, sha256: str, source: str, limit: int) -> Archive:
    if sha256 and sha_of(data) != sha256.lower():
        raise HealthdError("bad_hash", f"{source} does not have the expected hash, so it is refused.")
    return read_archive(data, limit)


def _from_npm(scope: Scope, release: Release, client: Client) -> Fetched:
    package = Package(release.package, client)

    def at(version: str) -> Fetched:
        cached = [one.archive for one in ReleaseCache.of(scope).fetched.values() if one.version == version]
        archive = cached[0] if cached else read_archive(package.tarball(version), client.limit)
        return Fetched(release, version, archive, release.unpack(archive, version))

    if release.version:
        return at(release.version)
    # Nothing names the version any more, so the files that are left must show it.
    left = {
        one.path: as_shipped(data)
        for one in scope.inventory.resources.values()
        if release.supplies(one) and one.path not in release.generated
        if (data := read_state(one.path).data) and not is_stand_in(data)
    }
    best, most = None, 0
    for version in package.versions(release.major)[:_MOST_VERSIONS_TRIED]:
        fetched = at(version)
        same = sum(
            path in fetched.files and as_shipped(fetched.files[path].data) == data for path, data in left.items()
        )
        if same == len(left):
            return fetched
        if same < most and most >= _LEAST_LIKENESS * len(left):
            break
        if same > most:
            best, most = fetched, same
    if best is None or most < _LEAST_LIKENESS * len(left):
        message = f"The installed version of {release.title} cannot be told. Name it: healthd init --bmad VERSION."
        raise HealthdError("unknown_version", message)
    return best
