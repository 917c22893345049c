-- A database with this is a migrated copy that lanes start from. It stays on its shelf, and nobody else holds it.
ALTER TABLE sql_databases ADD COLUMN template TEXT;
