"""`learning.db`. It lies apart from the store, so that no repair ever waits for it."""

import threading
import weakref

from healthd.store import Store
from healthd.store.database import Database

_FILE = "learning.db"
_MIGRATIONS = [
    """
    CREATE TABLE lessons (
        id INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL UNIQUE, scope BLOB, kind TEXT NOT NULL,
        fault TEXT NOT NULL, action TEXT NOT NULL, at REAL NOT NULL, seconds REAL NOT NULL,
        succeeded INTEGER NOT NULL, held INTEGER, undone INTEGER NOT NULL DEFAULT 0, rating INTEGER,
        path BLOB, entry INTEGER, revision INTEGER NOT NULL DEFAULT 1, shared INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX lessons_by_fault ON lessons (fault, at);
    CREATE INDEX lessons_by_entry ON lessons (entry);
    CREATE INDEX lessons_by_scope ON lessons (scope, kind, at);
    CREATE TABLE episodes (
        scope BLOB NOT NULL, code TEXT NOT NULL, is_failure INTEGER NOT NULL, began REAL NOT NULL, ended REAL
    );
    CREATE INDEX episodes_by_scope ON episodes (scope, ended)
    """,
]
_open: weakref.WeakKeyDictionary[Store, Database] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def database(store: Store) -> Database:
    with _lock:
        if store not in _open:
            _open[store] = Database(store.home / _FILE, _MIGRATIONS)
    _open[store].refresh()
    return _open[store]


def has_learned(store: Store) -> bool:
    """Lets a reader skip opening the file where nothing has ever gone wrong."""
    return (store.home / _FILE).exists()
