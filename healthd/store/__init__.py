"""healthd's own state: copies, the journal, and what people decided. It lies outside every workspace."""

from pathlib import Path

from healthd.store.backups import Backups
from healthd.store.database import StoreError
from healthd.store.failover import FailoverDatabase
from healthd.store.journal import Journal
from healthd.store.marks import Marks, Notes
from healthd.store.outline import Deletions, FolderLinks
from healthd.store.registry import Registry
from healthd.store.reserve import Reserve
from healthd.store.status_files import StatusFiles
from healthd.store.versions import Versions
from healthd.system import places

__all__ = ["Store", "StoreError"]


class Store:
    def __init__(self, home: Path | None = None) -> None:
        self.home = home or Path(places.state_home())
        """Stays the same while the database and new backups are elsewhere."""
        self.reserve = Reserve(self.home)
        self.db = FailoverDatabase(self.home, self.reserve)
        self.versions = Versions(self.db)
        self.deletions = Deletions(self.db)
        self.folder_links = FolderLinks(self.db)
        self.journal = Journal(self.db)
        self.marks = Marks(self.db)
        self.notes = Notes(self.db)
        self.registry = Registry(self.db, self.home)
        self.backups = Backups(self.home, self.db.writable_home)
        self.status_files = StatusFiles(self.home)
