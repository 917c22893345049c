-- One session's time in one lane. AUTOINCREMENT, so that a purge's fingerprint cannot fit later sessions.
CREATE TABLE sessions (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    lane      INTEGER NOT NULL,
    agent     TEXT NOT NULL,
    name      TEXT NOT NULL,
    first_ns  INTEGER NOT NULL,
    last_ns   INTEGER NOT NULL,
    events    INTEGER NOT NULL DEFAULT 0,
    UNIQUE (lane, agent, name)
) STRICT;

-- The key holds the event's id, so one that is delivered twice is stored once.
CREATE TABLE events (
    session  INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at_ns    INTEGER NOT NULL,
    hook_pid INTEGER NOT NULL,
    event    TEXT NOT NULL,
    tool     TEXT,
    target   TEXT,
    PRIMARY KEY (session, at_ns, hook_pid)
) STRICT, WITHOUT ROWID;

-- A message belongs to the first session in which it was seen, however many transcripts repeat it.
CREATE TABLE tokens (
    message     TEXT PRIMARY KEY,
    session     INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    model       TEXT NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    cache_read  INTEGER NOT NULL,
    cache_write INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX tokens_by_session ON tokens (session);

CREATE TABLE transcripts (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path    TEXT NOT NULL,
    cursor  TEXT NOT NULL,
    PRIMARY KEY (session, path)
) STRICT, WITHOUT ROWID;
