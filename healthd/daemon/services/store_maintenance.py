"""Prune and verify the store now and then."""

from healthd.daemon.services import Service
from healthd.store.pruning import tidy_if_due
from healthd.system.platform import PLATFORM

_ASK_EVERY_SECONDS = 120


class StoreMaintenance(Service):
    name = "upkeep"

    def start(self) -> None:
        self.work_every(_ASK_EVERY_SECONDS)

    def work(self) -> None:
        tidy_if_due(self.supervisor.store)
        # A restore or a first copy of thousands of files would else stay resident.
        PLATFORM.give_back_memory()
