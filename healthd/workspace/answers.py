"""Ask an installed agent about a copy of a config, once for each content and version of the agent.

The copy lies in a private temporary home, and the agent gets an empty environment. It has no network where `unshare` is
allowed, which it is not under healthd's systemd units. A version manager's shim that needs the real home gives no
answer.
"""

import contextlib
import json
import pkgutil
import threading
import time
from typing import Any, NamedTuple

from healthd.errors import describe
from healthd.model import Acceptance, Complaint, Effect, NoAnswerError, sha_of
from healthd.probes.files import signature
from healthd.redact import mask
from healthd.store import Store, StoreError
from healthd.workspace.installed import Installed
from healthd.workspace.scope import HOME_KEY

_TOPIC = "answers 1"
_MOST_KEPT = 1000
_LARGEST_COPY = 2**20
_RETRY_SECONDS = 3600
_ONE_AT_A_TIME = threading.Lock()
_UNSTORED: dict[str, dict[str, Any]] = {}
"""Answers that the store could not take."""


class Answer(NamedTuple):
    complaints: tuple[Complaint, ...] = ()
    failure: str = ""
    """Why there is no answer."""


class Question:
    def __init__(self, store: Store, acceptance: Acceptance, installed: Installed, document: Any) -> None:
        self._store, self._acceptance, self._installed, self._document = store, acceptance, installed, document
        self._text = json.dumps(document, default=str)
        # The table's signature stands for this release of healthd, which may read an answer better than the last.
        asked_by = f"{acceptance.ask} {signature(acceptance.table)}"
        self._name = _name(installed.version, asked_by, self._text)
        self._of_program = _name(installed.version)

    def answer(self) -> Answer | None:
        """None if it has not been asked."""
        if len(self._text) > _LARGEST_COPY:
            return Answer(failure="the config is over 1 MiB")
        for name in (self._name, self._of_program):
            note = _UNSTORED.get(name)
            with contextlib.suppress(StoreError):
                note = note or self._store.notes.get(HOME_KEY, _TOPIC, name)
            if note and not (note["failure"] and abs(time.time() - note["at"]) > _RETRY_SECONDS):
                return Answer(tuple(map(complaint_from, note["complaints"])), note["failure"])
        return None

    def ask(self, seconds: float) -> None:
        from healthd.system.sandbox import Sandbox

        installed, ask, name = self._installed, pkgutil.resolve_name(self._acceptance.ask), self._name
        with _ONE_AT_A_TIME:
            if self.answer() is not None:
                return
            try:
                with Sandbox(installed.program, installed.helpers, seconds, installed.is_wrapper) as sandbox:
                    answer = Answer(tuple(ask(sandbox, self._document)))
            except TimeoutError:
                # Its other files would each wait as long.
                name, answer = self._of_program, Answer(failure=f"it gave no answer within {seconds:.3g} s")
            except Exception as error:
                # Such as a reply in a form that is new. It must not be asked again and again.
                answer = Answer(failure=mask(str(error) if isinstance(error, NoAnswerError) else describe(error)))
            self._keep(name, {"at": time.time(), **answer._asdict()})

    def _keep(self, name: str, note: dict[str, Any]) -> None:
        notes = self._store.notes
        try:
            with self._store.db.transaction():
                notes.put(HOME_KEY, _TOPIC, name, note)
                kept = notes.on(HOME_KEY, _TOPIC)
                for old in sorted(kept, key=lambda one: -kept[one]["at"])[_MOST_KEPT:]:
                    notes.clear(HOME_KEY, _TOPIC, old)
        except StoreError:
            if len(_UNSTORED) >= _MOST_KEPT:
                _UNSTORED.clear()
            _UNSTORED[name] = note


def complaint_from(stored: list[Any]) -> Complaint:
    key, problem, effect, readings, *others = stored
    return Complaint(tuple(key), problem, Effect(effect), tuple(readings), *others)


def _name(*parts: str) -> str:
    return sha_of(json.dumps(parts).encode())
