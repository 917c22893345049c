-- A database has its name while a lane uses it, and the name of its shelf at all other times.
-- One that neither a lane nor a record holds is to be dropped.
CREATE TABLE sql_databases (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    engine        TEXT NOT NULL,
    role          TEXT NOT NULL,
    name          TEXT NOT NULL,
    shelf         TEXT NOT NULL UNIQUE DEFAULT ('ccam_kept_' || lower(hex(randomblob(8)))),
    position      TEXT NOT NULL DEFAULT 'absent',
    place         TEXT NOT NULL,
    lane          INTEGER REFERENCES lanes ON DELETE SET NULL,
    record        INTEGER REFERENCES undo_records ON DELETE SET NULL,
    failing_since INTEGER
) STRICT;
CREATE UNIQUE INDEX one_database_for_a_name ON sql_databases (name) WHERE position IN ('moving', 'in_use');

INSERT INTO sql_databases (engine, role, name, position, place, lane, record, failing_since)
SELECT 'postgres', '{"main":null}', name, 'in_use', place, lane, record, failing_since FROM databases;
DROP TABLE databases;

-- A row outlives its lane until the flush is done, so that nobody is given the number before that.
CREATE TABLE new_redis_numbers (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    role       TEXT NOT NULL,
    place      TEXT NOT NULL,
    address    TEXT NOT NULL,
    identity   TEXT NOT NULL,
    number     INTEGER NOT NULL CHECK (number > 0),
    lane       INTEGER REFERENCES lanes ON DELETE SET NULL,
    is_pending INTEGER NOT NULL DEFAULT TRUE,
    -- While set, a flush is owed, and this record holds the keys.
    saved_in   INTEGER REFERENCES undo_records ON DELETE SET NULL,
    UNIQUE (address, number),
    UNIQUE (identity, number)
) STRICT;
INSERT INTO new_redis_numbers
SELECT id, '{"main":null}', place, address, identity, number, lane, is_pending, saved_in FROM redis_numbers;
DROP TABLE redis_numbers;
ALTER TABLE new_redis_numbers RENAME TO redis_numbers;

-- The keys that an undo has yet to put back. A part is a folder in the record's `redis/`, or '' for that folder itself.
CREATE TABLE new_redis_loads (
    lane   INTEGER NOT NULL REFERENCES lanes ON DELETE CASCADE,
    part   TEXT NOT NULL,
    record INTEGER NOT NULL REFERENCES undo_records,
    PRIMARY KEY (lane, part)
) STRICT;
INSERT INTO new_redis_loads SELECT lane, '', record FROM redis_loads;
DROP TABLE redis_loads;
ALTER TABLE new_redis_loads RENAME TO redis_loads;

-- The order in which numbers were given up. A removed lane's shell may still write to its number.
CREATE TABLE freed_redis_numbers (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    identity TEXT NOT NULL,
    number   INTEGER NOT NULL,
    UNIQUE (identity, number)
) STRICT;
