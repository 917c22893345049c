-- How a lane rests on its base. One whose base is another lane's branch is stacked on that lane.
ALTER TABLE lanes ADD COLUMN footing TEXT NOT NULL DEFAULT '{}';
UPDATE lanes SET footing = json_object('parent', parent.id, 'parents_base', parent.base_branch)
FROM lanes AS parent
WHERE lanes.kind = 'managed' AND parent.kind = 'managed' AND parent.id != lanes.id
  AND parent.git_dir = lanes.git_dir AND parent.branch = lanes.base_branch AND parent.branch NOT IN ('main', 'master');

-- A merge that is about to move its base, or has moved it and has yet to finish with the lane.
CREATE TABLE pending_merges (
    lane    INTEGER PRIMARY KEY REFERENCES lanes ON DELETE CASCADE,
    pending TEXT NOT NULL
) STRICT;

-- How the `test` hook ended on a tree of files.
CREATE TABLE test_results (
    id      INTEGER PRIMARY KEY,
    git_dir TEXT NOT NULL,
    tree    TEXT NOT NULL,
    hook    TEXT NOT NULL,
    passed  INTEGER NOT NULL,
    lane    INTEGER,
    holds_anywhere INTEGER NOT NULL
) STRICT;
