-- Of the lanes that share a slug, the oldest keeps the plain name.
ALTER TABLE lanes ADD COLUMN host TEXT NOT NULL DEFAULT '';
UPDATE lanes SET host = slug
    || iif(EXISTS (SELECT 1 FROM lanes AS older WHERE older.slug = lanes.slug AND older.id < lanes.id), '-' || id, '')
    || '.localhost';

-- An unfinished `add --branch` could copy only from origin, and now says from which remote.
UPDATE journal SET entry = json_set(entry, '$.intent.add.remote', 'origin') WHERE entry ->> '$.intent.add.tracks';
