"""Keep the store sound and within its bounds."""

import contextlib
import time

from healthd.errors import HealthdError
from healthd.settings import load_settings
from healthd.store import Store
from healthd.store.pruning import prune

_EVERY_SECONDS = 3600


def tidy_if_due(store: Store) -> None:
    with contextlib.suppress(HealthdError, OSError):
        limits = load_settings().history
        since = abs(time.time() - store.status_files.read("upkeep").get("at", 0))
        is_over = store.db.path.stat().st_size > limits.max_mib * 2**20
        if is_over or since > min(_EVERY_SECONDS, limits.max_age_days * 86400):
            store.status_files.post("upkeep", {"at": time.time()})
            store.db.verify()
            prune(store, limits)
