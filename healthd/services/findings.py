"""What to report of each service, and whether it may be restarted."""

import functools
import time

from healthd.layouts.services import Service
from healthd.model import Code, Finding, FindingWith, Severity
from healthd.model.codes import services as codes
from healthd.services import processes
from healthd.services.configs import Configs
from healthd.services.health import DOWN, LOOP_SECONDS, Health, Seen, examine
from healthd.services.listing import services_of
from healthd.services.managers import manager_of
from healthd.services.record import MOST_RESTARTS
from healthd.system import clock
from healthd.system.deadline import Attempt
from healthd.workspace.scope import Scope

_AT_ONCE = 16
_FAILURES_OF_A_LOOP = 3
_LONGEST_PATIENCE, _PATIENCE_IF_SUSPENDED, _LOOKS_TO_BE_SURE = 30.0, 10.0, 3
_CODES = {Health.DEAD: codes.DEAD, Health.HUNG: codes.HUNG, Health.GIVEN_UP: codes.CRASH_LOOP}


def findings_of(scope: Scope, interval: float, seconds: float) -> list[Finding]:
    services, findings = services_of(scope), []
    for start in range(0, len(services), _AT_ONCE):
        some = services[start : start + _AT_ONCE]
        attempts = [Attempt(functools.partial(examine, scope, service, seconds)) for service in some]
        for service, attempt in zip(some, attempts, strict=True):
            findings.append(finding_of(scope, service, attempt.result(seconds), interval))
    return list(filter(None, findings))


def finding_of(scope: Scope, service: Service, seen: Seen, interval: float = 0) -> Finding | None:
    """It has the service as its evidence if healthd can restart that."""
    name, failures = capital(service.title), len(seen.record.failures)
    said = f"{name} {seen.clause}."
    if seen.health in DOWN:
        return _of_outage(scope, service, seen, interval)
    if seen.health is Health.STOPPED:
        return Finding(codes.STOPPED, f"{name} was stopped, and healthd leaves it so.", service.source)
    if seen.health is Health.LOOPING:
        return Finding(codes.CRASH_LOOP, said, service.source, advice=_read_log(service))
    # A change of its config is also a restart by its manager, so one that serves gets the benefit of one more.
    if failures >= _FAILURES_OF_A_LOOP + (seen.health is Health.WELL and service.unit is not None):
        message = f"{name} has gone down {failures} times within {LOOP_SECONDS / 60:g} minutes."
        level = Severity.WARNING if seen.health is Health.WELL else None
        return Finding(codes.CRASH_LOOP, message, service.source, level, advice=_read_log(service))
    return None if seen.health is Health.WELL else Finding(codes.UNCHECKED, said, service.source)


def _can_be_resumed(seen: Seen) -> bool:
    """With nothing to restart it, one that is suspended can still go on. One in a terminal is its user's Ctrl-Z."""
    process = seen.process
    return process is not None and processes.is_suspended(process) and not processes.has_terminal(process)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _of_outage(scope: Scope, service: Service, seen: Seen, interval: float) -> Finding:
    known, configs = seen.record, Configs(scope, service)
    name, code = capital(service.title), _CODES[seen.health]
    said = f"{name} {seen.clause}."

    def left(advice: str, message: str = said, level: Severity | None = None) -> Finding:
        return Finding(code, message, service.source, level, advice=advice)

    def restartable(code: Code, message: str, advice: str = "", patience: float = 0) -> Finding:
        return FindingWith(code, message, service.source, advice=advice, patience=patience, evidence=service)

    if not service.has_command and not (seen.status and not seen.status.is_masked):
        if _can_be_resumed(seen) and not known.is_capped:
            return restartable(code, said, patience=_patience(seen, interval))
        # A lock may be far older than healthd's watch.
        is_hearsay = seen.health is Health.DEAD and not (known.url or service.is_listed)
        return left(_with_no_restart(service, seen), level=Severity.WARNING if is_hearsay else None)
    if refused := configs.refused():
        message = f"{said} It cannot start until {scope.show(refused)} is repaired."
        return left("Repair that file first. healthd does not restart it until then.", message)
    if seen.refused_at and configs.changed_at() < seen.refused_at:
        then = f", then `{manager_of(service.unit).by_hand}`" if service.unit else ""
        advice = f"Run `{service.config_check}`{then}. {_read_log(service)}"
        return left(advice, f"{said} That mostly means a refused config, and its config has not changed since.")
    if seen.refused_at and configs.repaired_at() > max(seen.refused_at, known.last_restart):
        return restartable(codes.LEFT_DOWN, f"{name} is still down, though healthd has repaired its config.")
    at_once = f"`healthd recover --yes --remedy {codes.REMEDY}`"
    if known.is_capped:
        message = f"{said} healthd has restarted it {MOST_RESTARTS} times, and has stopped trying."
        return restartable(codes.CRASH_LOOP, message, f"{_read_log(service)} Then run {at_once}.")
    advice = ""
    if known.next_restart > clock.wall():
        last, then = (time.strftime("%H:%M:%S", time.localtime(at)) for at in (known.last_restart, known.next_restart))
        advice = f"healthd last restarted it at {last}, and waits until {then} to try again. {at_once} does not wait."
    return restartable(code, said, advice, _patience(seen, interval))


def _patience(seen: Seen, interval: float) -> float:
    """One missed answer may be a busy moment, and a closed port somebody else's restart. A manager's word is sure."""
    if seen.status and seen.health is not Health.HUNG:
        return 0
    longest = _PATIENCE_IF_SUSPENDED if processes.is_suspended(seen.process) else _LONGEST_PATIENCE
    return min(longest, _LOOKS_TO_BE_SURE * interval)


def _read_log(service: Service) -> str:
    return f"Look for the cause in {f'`{manager_of(service.unit).logs}`' if service.unit else 'its log'}."


def _with_no_restart(service: Service, seen: Seen) -> str:
    if service.restart:
        return f"Run `healthd trust` in {service.folder} to let healthd run its `restart` command."
    if seen.process and processes.is_suspended(seen.process):
        return f"Let it go on, with `fg` in its terminal or `kill -CONT {seen.process.pid}`."
    if not service.lock:
        return "Restart it. Give its entry a `restart` command, and healthd can do that."
    meant = f" If you meant to stop it, delete {service.lock}." if service.holder and not seen.process else ""
    return f"Restart it. Install it as a service, or name a `restart` under [services], and healthd can do that.{meant}"
