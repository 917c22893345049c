-- A digest of each line of the profiles that were trusted, to show what is new in one that is not.
CREATE TABLE trusted_lines (
    repository TEXT NOT NULL,
    digest     TEXT NOT NULL,
    PRIMARY KEY (repository, digest)
) STRICT, WITHOUT ROWID;

-- The local branches that `add` copied from a remote, and whose code the user has not agreed to run.
CREATE TABLE foreign_branches (
    repository TEXT NOT NULL,
    branch     TEXT NOT NULL,
    PRIMARY KEY (repository, branch)
) STRICT, WITHOUT ROWID;
