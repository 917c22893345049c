-- AUTOINCREMENT, so that no id is ever used twice.
CREATE TABLE lanes (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    title       TEXT NOT NULL,
    slug        TEXT NOT NULL,
    kind        TEXT NOT NULL CHECK (kind IN ('managed', 'adopted')),
    cwd         TEXT NOT NULL UNIQUE,
    branch      TEXT,
    source_repo TEXT,
    base_branch TEXT,
    status      TEXT NOT NULL,
    stage       TEXT,
    notes       TEXT,
    slot        INTEGER UNIQUE,
    created_at  INTEGER NOT NULL,
    git_dir     TEXT,
    owns_branch INTEGER NOT NULL,
    setup       TEXT NOT NULL
) STRICT;

CREATE TRIGGER kind_never_changes BEFORE UPDATE OF kind, cwd ON lanes
BEGIN
    SELECT RAISE(ABORT, 'the kind and directory of a lane never change');
END;

CREATE TABLE ports (
    lane INTEGER NOT NULL REFERENCES lanes ON DELETE CASCADE,
    name TEXT NOT NULL,
    port INTEGER NOT NULL UNIQUE,
    PRIMARY KEY (lane, name)
) STRICT;

CREATE TABLE journal (
    lane  INTEGER PRIMARY KEY REFERENCES lanes ON DELETE CASCADE,
    entry TEXT NOT NULL
) STRICT;

-- A record outlives its lane.
CREATE TABLE undo_records (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    state   TEXT NOT NULL,
    summary TEXT NOT NULL
) STRICT;

CREATE TABLE trash (
    id INTEGER PRIMARY KEY AUTOINCREMENT
) STRICT;

CREATE TABLE trust (
    repository TEXT NOT NULL,
    digest     TEXT NOT NULL,
    PRIMARY KEY (repository, digest)
) STRICT, WITHOUT ROWID;

CREATE TABLE stages (
    id         INTEGER PRIMARY KEY,
    lane       INTEGER NOT NULL REFERENCES lanes ON DELETE CASCADE,
    stage      TEXT NOT NULL,
    entered_at INTEGER NOT NULL
) STRICT;

CREATE TABLE presences (
    lane     INTEGER NOT NULL REFERENCES lanes ON DELETE CASCADE,
    session  TEXT NOT NULL,
    presence TEXT NOT NULL,
    PRIMARY KEY (lane, session)
) STRICT, WITHOUT ROWID;

CREATE TABLE spares (
    id    INTEGER PRIMARY KEY AUTOINCREMENT,
    ready TEXT
) STRICT;
