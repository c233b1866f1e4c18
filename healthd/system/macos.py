"""macOS: the portable back end, with Apple's own commands."""

from healthd.system.portable import Portable

_APPLE_SCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


class MacOS(Portable):
    service_manager = "launchd"
    clear_immutable = "chflags nouchg"

    def system_settings(self, *, etc: str, library: str) -> str:
        return f"/Library/Application Support/{library}"

    def has_screen(self) -> bool:
        return True

    def desktop_notice(self, title: str, body: str, urgency: str) -> list[str]:
        return ["osascript", *(word for line in _APPLE_SCRIPT for word in ("-e", line)), title, body]
