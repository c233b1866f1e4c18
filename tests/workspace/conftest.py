import pytest

from tests.support import driven


class Guardian:
    """healthd as a command alone, or as a running daemon too."""

    def __init__(self, world, has_daemon):
        self.world = world
        self.has_daemon = has_daemon

    def start(self):
        """It takes its first copies."""
        if self.has_daemon:
            self.clock = driven.start(self.world, self.world.project).clock
        self.look()

    def look(self):
        if self.has_daemon:
            self.clock.let_pass(driven.A_GLANCE)
        else:
            self.world.run("diagnose")

    def act(self, *flags):
        """It repairs all that it will."""
        if self.has_daemon:
            self.clock.let_pass(driven.A_WHILE)
        else:
            self.world.run("recover", *flags)

    def leaves_all_alone(self):
        self.act()
        self.world.run("recover", "--yes")
        return self.world.repairs() == []


@pytest.fixture(params=[False, True], ids=["command", "daemon"])
def healthd(request, world):
    return Guardian(world, request.param)
