"""Tell systemd how the service is. Without systemd, all of this does nothing."""

import contextlib
import os
import socket


class ServiceManager:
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
