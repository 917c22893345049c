-- Where the profile declares the port. Those of an older database have the same place until they are next allocated.
ALTER TABLE ports ADD COLUMN place INTEGER NOT NULL DEFAULT 0;
