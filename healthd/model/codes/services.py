"""Findings about gateways and other services."""

from healthd.model import Code, Severity

AREA = "services"
REMEDY = "restart-service"
TIME_LIMIT = 60.0
"""By default, for the check and for a `restart` command."""
_IMPACT = "Programs that rely on it will get no answer."

DEAD = Code("service.dead", Severity.CRITICAL, "A service is not running, and nobody stopped it.", _IMPACT, area=AREA)
HUNG = Code(
    "service.hung", Severity.CRITICAL, "A service runs, but does not answer, or answers an error.", _IMPACT, area=AREA
)
CRASH_LOOP = Code(
    "service.crash_loop",
    Severity.CRITICAL,
    "A service fails again and again, or its manager or healthd has given up restarting it.",
    "It does not stay up, and each failure loses the work that it was doing.",
    area=AREA,
)
LEFT_DOWN = Code(
    "service.left_down",
    Severity.CRITICAL,
    "healthd has repaired the config that stopped a service, and nothing has started the service since.",
    _IMPACT,
    area=AREA,
)
STOPPED = Code("service.stopped", Severity.INFO, "A service was stopped on purpose, and stays stopped.", area=AREA)
UNCHECKED = Code(
    "service.unchecked",
    Severity.UNKNOWN,
    "A service is starting or stopping, or healthd could not or may not ask it.",
    area=AREA,
)
