-- A row is written before its database is created, and is pending until that is over.
-- Any other that neither a lane nor a record holds is to be dropped.
CREATE TABLE databases (
    name          TEXT PRIMARY KEY,
    place         TEXT NOT NULL,
    lane          INTEGER UNIQUE REFERENCES lanes ON DELETE SET NULL,
    record        INTEGER UNIQUE REFERENCES undo_records ON DELETE SET NULL,
    is_pending    INTEGER NOT NULL DEFAULT TRUE,
    failing_since INTEGER
) STRICT;

-- A row outlives its lane until the flush is done, so that nobody is given the number before that.
CREATE TABLE redis_numbers (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    place    TEXT NOT NULL,
    address  TEXT NOT NULL,
    identity TEXT NOT NULL,
    number   INTEGER NOT NULL CHECK (number > 0),
    lane     INTEGER UNIQUE REFERENCES lanes ON DELETE SET NULL,
    is_pending INTEGER NOT NULL DEFAULT TRUE,
    -- While set, a flush is owed, and this record holds the keys.
    saved_in INTEGER REFERENCES undo_records ON DELETE SET NULL,
    UNIQUE (address, number),
    UNIQUE (identity, number)
) STRICT;

-- The keys that an undo has yet to put back.
CREATE TABLE redis_loads (
    lane   INTEGER PRIMARY KEY REFERENCES lanes ON DELETE CASCADE,
    record INTEGER NOT NULL REFERENCES undo_records
) STRICT;
