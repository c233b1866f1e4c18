"""After `healthd setup`, register each project that an agent starts to work in."""

from typing import TYPE_CHECKING

from healthd.daemon.services import Service

if TYPE_CHECKING:
    from healthd.daemon.take_up import TakeUp

_EVERY_SECONDS = 5


class NewProjects(Service):
    name = "taking up new projects"
    _take_up: "TakeUp | None" = None

    def start(self) -> None:
        self.mend()

    def poked(self, scope_id: str) -> None:
        self.mend()

    def mend(self) -> None:
        supervisor = self.supervisor
        is_wanted = supervisor.covers_home and supervisor.store.registry.takes_up_projects
        if is_wanted and self._take_up is None:
            from healthd.daemon.take_up import TakeUp

            self._take_up = TakeUp(supervisor.store)
            self.work_every(_EVERY_SECONDS)
            self.work_now()
        elif self._take_up and not is_wanted:
            self._take_up = None
            self.work_every(None)

    def work(self) -> None:
        if (take_up := self._take_up) and take_up.look():
            self.supervisor.on_main_thread(self.supervisor.sync)
