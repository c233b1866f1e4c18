"""Keep a scope's settings in step with their files."""

import os

from healthd.app.guard import Guard
from healthd.probes.files import signature
from healthd.settings import FILE_NAME
from healthd.system import clock, places

# An editor may empty or remove a file while it saves. That is valid, and allows what the file forbids.
_QUIET_SECONDS = 0.4


class SettingsFiles:
    def __init__(self, guard: Guard) -> None:
        self.scope = guard.scope
        self._guard = guard
        own = [] if self.scope.is_home else [str(self.scope.root / FILE_NAME)]
        self._paths = [places.user_settings_file(), *own]
        self._seen, self._seen_since = self._signatures(), clock.now()
        # Bad ones may have been corrected since the guard read them.
        self._read = None if self.scope.settings_problem else self._seen

    def __contains__(self, path: str) -> bool:
        return path in self._paths

    def have_changed(self) -> bool:
        return self._signatures() != self._read

    def reread(self, forced: bool = False) -> bool:
        """If they have changed; after bad ones, only once they have rested. Returns whether it did."""
        now, signatures = clock.now(), self._signatures()
        if signatures != self._seen:
            self._seen, self._seen_since = signatures, now
        is_resting = not self.scope.settings_problem or now - self._seen_since >= _QUIET_SECONDS
        if not forced and (signatures == self._read or not is_resting):
            return False
        self._read = signatures
        self._guard.load_settings()
        return True

    def _signatures(self) -> list[object]:
        # A file in a closed folder has none, like one that is missing. Then it counts whether the folder opens.
        return [signature(path) or signature(f"{os.path.dirname(path)}/.") is None for path in self._paths]
