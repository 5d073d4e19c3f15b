-- The columns before state repeat parts of it, so that a read costs what it shows.
CREATE TABLE tasks (
    id         TEXT PRIMARY KEY,
    run_id     TEXT NOT NULL,
    n          INTEGER NOT NULL,
    project    TEXT NOT NULL,
    origin     TEXT NOT NULL,
    name       TEXT,
    shelf      TEXT NOT NULL CHECK (shelf IN ('live', 'orphaned', 'finished')),
    asking     INTEGER NOT NULL,
    ends       INTEGER NOT NULL,
    -- The last ending that a caller has read: the one column that the CLI writes.
    seen       INTEGER NOT NULL DEFAULT 0,
    updated_at REAL NOT NULL,
    state      TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_run ON tasks (run_id, shelf);
CREATE INDEX tasks_by_age ON tasks (shelf, updated_at);
CREATE INDEX tasks_by_project ON tasks (project, shelf, updated_at);
CREATE INDEX tasks_by_name ON tasks (name) WHERE name IS NOT NULL;
CREATE INDEX tasks_asking ON tasks (run_id) WHERE asking;

-- Counting finished tasks would scan them all. The empty project is the total.
CREATE TABLE finished (project TEXT PRIMARY KEY, tasks INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TRIGGER count_move AFTER UPDATE OF shelf ON tasks
WHEN (old.shelf = 'finished') != (new.shelf = 'finished') BEGIN
    INSERT OR IGNORE INTO finished VALUES ('', 0), (new.project, 0);
    UPDATE finished SET tasks = tasks + iif(new.shelf = 'finished', 1, -1) WHERE project IN ('', new.project);
END;
CREATE TRIGGER count_removal AFTER DELETE ON tasks WHEN old.shelf = 'finished' BEGIN
    UPDATE finished SET tasks = tasks - 1 WHERE project IN ('', old.project);
END;

CREATE TABLE rounds (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    n       INTEGER NOT NULL,
    round   TEXT NOT NULL,
    PRIMARY KEY (task_id, n)
) STRICT;

CREATE TABLE steps (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    n       INTEGER NOT NULL,
    key     TEXT NOT NULL,
    step    TEXT NOT NULL,
    PRIMARY KEY (task_id, n),
    UNIQUE (task_id, key)
) STRICT;

-- A command that is sent again gets its first receipt.
CREATE TABLE receipts (
    task_id    TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    command_id TEXT NOT NULL,
    receipt    TEXT NOT NULL,
    PRIMARY KEY (task_id, command_id)
) STRICT;

-- Engines and commands that are not yet known to have ended.
CREATE TABLE processes (
    mark    TEXT PRIMARY KEY,
    pid     INTEGER NOT NULL,
    created INTEGER NOT NULL,
    task_id TEXT NOT NULL
) STRICT;

-- Engines whose API has passed the check, with the optional routes that they have.
CREATE TABLE apis (engine TEXT PRIMARY KEY, routes TEXT NOT NULL) STRICT;
