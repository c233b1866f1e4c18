"""healthd's own state: copies, the journal, and what people decided. It lies outside every workspace."""

from pathlib import Path

from healthd.store.backups import Backups
from healthd.store.database import StoreError
from healthd.store.failover import FailoverDatabase, Level
from healthd.store.journal import Journal, JournalEntry, Side, State
from healthd.store.marks import Label, Marks, Notes, PathMarks
from healthd.store.outline import Deletions, FolderLinks
from healthd.store.registry import Registry, Switches
from healthd.store.reserve import Reserve
from healthd.store.status_files import DAEMON_LOCK, StatusFiles, scope_id
from healthd.store.versions import Version, Versions
from healthd.system import places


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
