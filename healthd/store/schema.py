"""The store's tables. A released migration never changes: append another.

Paths are BLOBs, because a file's name need not be UTF-8. `differences` has few rows, and no index: each index would
add a page to what every rewrite of a busy file writes.
"""

MIGRATIONS = [
    """
    CREATE TABLE blobs (sha TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE versions (
        id INTEGER PRIMARY KEY AUTOINCREMENT, scope BLOB NOT NULL, path BLOB NOT NULL, good INTEGER NOT NULL,
        sha TEXT NOT NULL, size INTEGER NOT NULL, at REAL NOT NULL,
        link BLOB, mode INTEGER, uid INTEGER, gid INTEGER,
        inode TEXT NOT NULL, mtime_ns TEXT NOT NULL, git_oid TEXT, seen_at REAL NOT NULL
    );
    CREATE INDEX versions_by_path ON versions (path, good, id);
    CREATE INDEX versions_by_scope ON versions (scope, path);
    CREATE INDEX versions_by_sha ON versions (sha);
    CREATE TABLE journal (
        id INTEGER PRIMARY KEY AUTOINCREMENT, scope BLOB NOT NULL, path BLOB NOT NULL, state TEXT NOT NULL,
        at REAL NOT NULL, after_sha TEXT, details TEXT NOT NULL
    );
    CREATE INDEX journal_by_path ON journal (path, id);
    CREATE INDEX journal_by_scope ON journal (scope, id);
    CREATE INDEX journal_by_sha ON journal (after_sha);
    CREATE INDEX journal_pending ON journal (id) WHERE state = 'pending';
    CREATE TABLE marks (
        scope BLOB NOT NULL, path BLOB NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL, at REAL NOT NULL,
        PRIMARY KEY (path, kind)
    );
    CREATE INDEX marks_by_scope ON marks (scope);
    CREATE TABLE scopes (
        scope BLOB PRIMARY KEY, registered INTEGER NOT NULL DEFAULT 0, forgotten_at REAL NOT NULL DEFAULT 0,
        paused_until REAL NOT NULL DEFAULT 0, safe_mode INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE notes (
        scope BLOB NOT NULL, topic TEXT NOT NULL, name BLOB NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (scope, topic, name)
    )
    """,
    """
    ALTER TABLE journal ADD COLUMN change_set TEXT;
    CREATE INDEX journal_by_set ON journal (change_set) WHERE change_set NOT NULL;
    CREATE TABLE deletions (
        scope BLOB NOT NULL, path BLOB NOT NULL, at REAL NOT NULL, until REAL, PRIMARY KEY (path, at)
    );
    CREATE INDEX deletions_by_scope ON deletions (scope, until);
    CREATE TABLE folder_links (
        scope BLOB NOT NULL, path BLOB NOT NULL, at REAL NOT NULL, until REAL, link BLOB NOT NULL,
        PRIMARY KEY (scope, path, at)
    )
    """,
    """
    ALTER TABLE versions ADD COLUMN signature INTEGER;
    ALTER TABLE deletions ADD COLUMN batch REAL;
    ALTER TABLE folder_links ADD COLUMN batch REAL;
    CREATE TABLE differences (sha TEXT NOT NULL, base TEXT NOT NULL, data BLOB NOT NULL)
    """,
]
