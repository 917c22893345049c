-- The undo record that takes whatever is still written to a worktree in the trash.
ALTER TABLE trash ADD COLUMN record INTEGER;

-- A managed lane's directory now follows the root when that moves.
DROP TRIGGER kind_never_changes;
CREATE TRIGGER kind_never_changes BEFORE UPDATE OF kind, cwd ON lanes
WHEN NEW.kind != OLD.kind OR OLD.kind != 'managed'
BEGIN
    SELECT RAISE(ABORT, 'neither the kind of a lane nor the directory of an adopted one ever changes');
END;
