"""The daemon as a process: its lock, its signals, its main loop, and what it tells systemd."""

import contextlib
import functools
import logging
import os
import queue
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from healthd.app.guard import Guard
from healthd.daemon.debounced_worker import DebouncedWorker
from healthd.daemon.services import Service, all_services
from healthd.daemon.supervisor import Supervisor
from healthd.errors import HealthdError, describe
from healthd.recovery.settling import settle_all
from healthd.settings import FILE_NAME
from healthd.store import DAEMON_LOCK, Store
from healthd.system import places
from healthd.system.events.watches import Watches
from healthd.system.folders import private_folder
from healthd.system.locks import locked
from healthd.system.platform import PLATFORM
from healthd.workspace.discovery import find_root

_HEARTBEAT_SECONDS, _HEARTBEAT_WITHOUT_EVENTS = 30.0, 1.0
_HEARTBEAT_OVERDUE = 1.25
# Whoever is deleting the state directory should be able to finish.
_MEND_DELAY = 0.2
_SMALL_STACK = 2 * 2**20
_log = logging.getLogger(__name__)


def run_daemon(folders: Sequence[Path], started_in: Path, *, home: bool) -> None:
    """Returns after SIGTERM or SIGINT."""
    PLATFORM.keep_heap_small()
    _spare_address_space()
    store = Store()
    named = [find_root(folder, store) for folder in folders] or _worth_guarding(store, started_in)
    _Process(store).run(named, home)


def _worth_guarding(store: Store, folder: Path) -> list[Path]:
    root = find_root(folder, store)
    if str(root) == places.user_home():
        return []
    scope = Guard(store, root, lenient=True).scope
    return [root] if str(root / FILE_NAME) in scope.settings_problem or scope.inventory.resources else []


def _spare_address_space() -> None:
    """`ulimit -v` counts each thread's whole stack, which is 8 MiB or more, used or not."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        threading.stack_size(_SMALL_STACK)


class _Process:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._inbox: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._manager = _ServiceManager()
        self._lock = contextlib.ExitStack()
        self._lock_inode: int | None = None
        self._services: dict[type[Service], Service] = {}
        self._mending = DebouncedWorker(self._ask_for_heartbeat)

    def run(self, named: Sequence[Path], home: bool) -> None:
        self._hear_signals()
        self._hold_lock()
        self._store.status_files.is_daemons = True
        self._store.status_files.remove("daemon")
        settle_all(self._store)
        self._supervisor = supervisor = Supervisor(self._store, named, self._inbox.put, self._start_services, home=home)
        self._pokes = Watches(supervisor.source, self._on_poke)
        self._own_files = Watches(supervisor.source, self._on_own_file, "names")
        with self._lock:
            try:
                self._start_services()
                self._heartbeat()
                if not supervisor.workspaces and not self._store.registry.takes_up_projects:
                    _log.info("No workspace is registered yet. Run `healthd setup`, or `healthd init` in one.")
                self._loop()
            finally:
                self._manager.tell("STOPPING=1")
                supervisor.stop()
                for service in self._services.values():
                    service.stop()
        _log.info("Stopped.")

    def _hear_signals(self) -> None:
        """A Python handler waits for the main thread, which may fall asleep without having seen the signal."""
        tasks = {signal.SIGTERM: None, signal.SIGINT: None, signal.SIGHUP: self._reload}
        heard, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        for number in tasks:
            signal.signal(number, lambda *_: None)

        def relay() -> None:
            while number := signal.Signals(os.read(heard, 1)[0]):
                if number in tasks:
                    self._inbox.put(tasks[number])

        threading.Thread(target=relay, daemon=True).start()

    def _loop(self) -> None:
        said_ready = False
        while True:
            if not said_ready and self._supervisor.is_ready:
                said_ready = self._manager.tell("READY=1")
            self._supervisor.schedule.follow_clock()
            try:
                task = self._inbox.get(timeout=self._heartbeat_seconds * _HEARTBEAT_OVERDUE)
            except queue.Empty:
                # The wall clock may have jumped back, and taken the schedule with it.
                continue
            if task is None:
                return
            try:
                task()
            except Exception as error:
                if isinstance(error, HealthdError) and error.code == "already_running":
                    raise
                _log.error("%s", describe(error), exc_info=_log.isEnabledFor(logging.DEBUG))

    @property
    def _heartbeat_seconds(self) -> float:
        seconds = _HEARTBEAT_SECONDS if self._pokes.is_complete else _HEARTBEAT_WITHOUT_EVENTS
        return min(seconds, self._manager.ping_seconds or seconds)

    def _ask_for_heartbeat(self) -> None:
        """Only the main loop pings the watchdog, so that the ping proves that it lives."""
        self._inbox.put(self._heartbeat)

    def _heartbeat(self) -> None:
        """Also mends whatever a lost event, or the loss of the state directory, left behind."""
        self._manager.tell("WATCHDOG=1")
        self._hold_lock()
        with contextlib.suppress(OSError):
            private_folder(self._store.status_files.signals)
        self._pokes.cover([str(self._store.status_files.signals)])
        self._own_files.cover([str(self._store.home)])
        self._supervisor.schedule.set(self, {self._heartbeat_seconds: self._ask_for_heartbeat})
        self._supervisor.sync(is_routine=True)
        for service in self._services.values():
            service.mend()

    def _on_poke(self, path: str, is_folder: bool) -> None:
        if is_folder:
            self._mending.due_in(_MEND_DELAY)
        else:
            self._inbox.put(functools.partial(self._poked, os.path.basename(path)))

    def _poked(self, scope_id: str) -> None:
        self._supervisor.poked(scope_id)
        for service in self._services.values():
            service.poked(scope_id)

    def _on_own_file(self, path: str, is_folder: bool) -> None:
        is_a_services = any(path in service.files for service in self._services.copy().values())
        if is_folder or is_a_services or os.path.basename(path) in (self._store.db.path.name, DAEMON_LOCK):
            self._mending.due_in(_MEND_DELAY)

    def _reload(self) -> None:
        self._manager.tell(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        self._supervisor.users_settings.reread(forced=True)
        if not self._supervisor.users_settings.scope.settings_problem:
            _log.info("Reloading the settings.")
            self._start_services()
        self._supervisor.reload()
        self._manager.tell("READY=1")

    def _start_services(self) -> None:
        for kind in all_services():
            try:
                if kind not in self._services:
                    self._services[kind] = kind(self._supervisor)
                self._services[kind].start()
            except Exception as error:
                _log.warning("Running without %s: %s", kind.name, describe(error))

    def _hold_lock(self) -> None:
        file = self._store.status_files.daemon_lock
        with contextlib.suppress(OSError):
            if file.stat().st_ino == self._lock_inode:
                return
        self._lock.close()
        try:
            # `healthd status` takes the lock for an instant, to see whether it is free.
            self._lock.enter_context(locked(file, wait=0.5))
            self._lock_inode = file.stat().st_ino
        except TimeoutError:
            unit = PLATFORM.unit_of(self._store.status_files.read("daemon").get("pid"))
            message = f"The daemon is running already{f', as {unit}' if unit else ''}. "
            message += "To add a workspace to it, run `healthd init` there."
            raise HealthdError("already_running", message) from None
        except OSError as error:
            _log.debug("Running without the daemon's lock: %s", describe(error))


class _ServiceManager:
    """Tells systemd how the service is. Without systemd, it does nothing."""

    def __init__(self) -> None:
        # Child processes must not speak for the service.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        microseconds = os.environ.pop("WATCHDOG_USEC", "")
        is_ours = os.environ.pop("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self.ping_seconds = (
            int(microseconds) / 3e6 if is_ours and microseconds.isdigit() and int(microseconds) else None
        )

    def tell(self, state: str) -> bool:
        """False if the manager's queue is full, so that it is worth saying again."""
        if self._address:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                try:
                    line.sendto(state.encode(), socket.MSG_DONTWAIT, address)
                except BlockingIOError:
                    return False
        return True
