"""Prometheus metrics, from what the daemon last found. A scrape runs no check."""

import collections
import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from healthd import __version__
from healthd.errors import HealthdError
from healthd.memory.backlog import queued_in
from healthd.model import Severity
from healthd.model.report import Report
from healthd.probes.disks import usage
from healthd.store import State, scope_id
from healthd.system.deadline import Attempt
from healthd.web.daemon_view import DaemonView
from healthd.workspace.scope import Scope

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
METRICS = {
    "healthd_info": "Always 1. The `version` label is healthd's.",
    "healthd_ready": "1 once every workspace has had its first check.",
    "healthd_status": "0 healthy, 1 degraded, 2 critical.",
    "healthd_findings": "Present findings, by `severity`.",
    "healthd_finding": "Present findings, by `check`, `code` and `severity`. Absent where there are none.",
    "healthd_unchecked": "Areas that were not fully checked.",
    "healthd_guarded_files": "Files under guard.",
    "healthd_safe_mode": "1 in safe mode.",
    "healthd_paused": "1 while automatic repairs are paused.",
    "healthd_pending_consents": "Recommended remedies that wait for a person.",
    "healthd_last_check_timestamp_seconds": "When the latest check ended.",
    "healthd_repairs_total": "Repairs of files since the daemon started, by `outcome`: applied or failed.",
    "healthd_memory_queued_writes": "Memory writes that wait to be replayed.",
    "healthd_disk_free_bytes": "Free space on the workspace's disk.",
    "healthd_disk_size_bytes": "The size of the workspace's disk.",
}
Sample = tuple[str, dict[str, str], float]
_DISK_SECONDS = 2


class Metrics:
    """For one thread at a time."""

    def __init__(self, daemon: DaemonView) -> None:
        self._daemon = daemon
        self._repairs: collections.Counter[tuple[Path, str]] = collections.Counter()
        self._counted_to: dict[tuple[Path, int], int] = {}
        self._hung: dict[Path, Attempt[list[Sample]]] = {}

    def render(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(self)
        ProcessCollector(registry=registry)
        return generate_latest(registry)

    def collect(self) -> Iterable[Metric]:
        families = {
            name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(name, meaning)
            for name, meaning in METRICS.items()
        }
        for name, labels, value in self._samples():
            families[name].add_sample(name, labels, value)
        return families.values()

    def _samples(self) -> Iterator[Sample]:
        scopes = self._daemon.scopes()
        yield "healthd_info", {"version": __version__}, 1
        yield "healthd_ready", {}, all(one.report for one in scopes.values())
        for key, (scope, report) in scopes.items():
            own = {"workspace": os.fsencode(key).decode(errors="backslashreplace")}
            for name, labels, value in (*self._of_scope(scope, report), *self._from_disk(scope)) if report else ():
                yield name, {**own, **labels}, value

    def _of_scope(self, scope: Scope, report: Report) -> Iterator[Sample]:
        posted = scope.store.status_files.read(scope_id(scope.key))
        yield "healthd_status", {}, report.exit_status
        yield "healthd_guarded_files", {}, report.files
        yield "healthd_unchecked", {}, len(report.capabilities.unchecked)
        yield "healthd_safe_mode", {}, report.mode == "safe"
        firsts = [offer for finding in report.findings for offer in finding.remedies[:1]]
        yield "healthd_pending_consents", {}, sum(offer.consent and offer.recommended for offer in firsts)
        if "checked_at" in posted:
            yield "healthd_last_check_timestamp_seconds", {}, posted["checked_at"]
        severities = collections.Counter(one.severity for one in report.findings)
        for severity in Severity:
            yield "healthd_findings", {"severity": severity}, severities[severity]
        kinds = collections.Counter((one.check, one.code, one.severity) for one in report.findings)
        for (check, code, severity), count in kinds.items():
            yield "healthd_finding", {"check": check, "code": code, "severity": severity}, count
        with contextlib.suppress(HealthdError):
            yield "healthd_paused", {}, scope.switches.paused
            self._count_repairs(scope)
        for outcome in ("applied", "failed"):
            yield "healthd_repairs_total", {"outcome": outcome}, self._repairs[scope.key, outcome]

    def _count_repairs(self, scope: Scope) -> None:
        """From the journal, so that commands' repairs count too; and only once, so that pruning takes none away."""
        place = scope.key, scope.store.db.epoch
        for entry in reversed(scope.store.journal.in_scope(scope.key, after=self._counted_to.get(place, 0))):
            if entry.state is State.PENDING:
                return
            self._counted_to[place] = entry.id
            if entry.code and entry.at >= self._daemon.started_at:
                self._repairs[scope.key, "failed" if entry.state is State.FAILED else "applied"] += 1

    def _from_disk(self, scope: Scope) -> list[Sample]:
        """One hung mount must not take the other workspaces' metrics with it."""
        if scope.key in self._hung and self._hung[scope.key].is_running:
            return []
        attempt = self._hung[scope.key] = Attempt(lambda: list(_disk_samples(scope)))
        try:
            return attempt.result(_DISK_SECONDS)
        except TimeoutError:
            return []


def _disk_samples(scope: Scope) -> Iterator[Sample]:
    with contextlib.suppress(OSError, HealthdError):
        yield "healthd_memory_queued_writes", {}, queued_in(scope)
    with contextlib.suppress(OSError):
        disk = usage(scope.root)
        yield "healthd_disk_free_bytes", {}, disk.free_bytes
        yield "healthd_disk_size_bytes", {}, disk.total_bytes
