import pytest

from tests.support import hurried


class Guardian:
    """healthd as a command alone, or as a running daemon too."""

    def __init__(self, world, has_daemon):
        self.world = world
        self.has_daemon = has_daemon

    def start(self, root=None):
        """It takes its first copies. `root` is the home, where that is the scope of interest."""
        if self.has_daemon:
            self.clock = hurried.Clock(self.world.store(), root or self.world.project)
            hurried.start(self.world)
        self.look()

    def look(self):
        if self.has_daemon:
            self.clock.let_pass(0)
        else:
            self.world.run("diagnose")

    def act(self, *flags):
        """It repairs all that it will."""
        if self.has_daemon:
            self.clock.let_pass(hurried.A_WHILE)
        else:
            self.world.run("recover", *flags)

    def leaves_all_alone(self):
        self.act()
        self.world.run("recover", "--yes")
        return self.world.repairs() == []


@pytest.fixture(params=[False, True], ids=["command", "daemon"])
def healthd(request, world):
    (world.home / ".config/git").mkdir(parents=True)
    (world.home / ".config/git/ignore").write_text("tick.*\n")
    return Guardian(world, request.param)
