-- The history. Rows are added, and never changed.

CREATE TABLE events (
    job     INTEGER NOT NULL,
    seq     INTEGER NOT NULL,  -- from 1, without holes
    step    INTEGER NOT NULL,  -- the latest step once this event is applied
    attempt INTEGER,
    at      REAL NOT NULL,     -- Unix time
    body    TEXT NOT NULL,     -- JSON, tagged by "type"
    PRIMARY KEY (job, seq)
);

CREATE TABLE blobs (
    id   TEXT PRIMARY KEY,  -- git's id for the content
    data BLOB NOT NULL      -- as git stores a loose object
);

-- Everything below is derived from the events, and can be rebuilt.

CREATE TABLE snapshots (
    job   INTEGER NOT NULL,
    seq   INTEGER NOT NULL,
    step  INTEGER NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (job, seq)
);

CREATE TABLE jobs (
    job        INTEGER PRIMARY KEY AUTOINCREMENT,
    uid        TEXT NOT NULL,
    title      TEXT NOT NULL,
    owner      TEXT NOT NULL,
    class      TEXT,
    repo       TEXT NOT NULL,
    base       TEXT NOT NULL,
    branch     TEXT NOT NULL,
    worktree   TEXT NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    step       INTEGER NOT NULL,
    standing   TEXT NOT NULL  -- JSON: status, stage, agent, cost and so on
);

-- The standing at each step that changed it.
CREATE TABLE standings (
    job      INTEGER NOT NULL,
    step     INTEGER NOT NULL,
    standing TEXT NOT NULL,
    PRIMARY KEY (job, step)
);

CREATE TABLE steps (
    job         INTEGER NOT NULL,
    step        INTEGER NOT NULL,
    kind        TEXT NOT NULL,
    title       TEXT NOT NULL,
    status      TEXT NOT NULL,
    agent       TEXT,
    at          REAL NOT NULL,
    seconds     REAL,
    tool        TEXT,
    under       INTEGER,
    parent      INTEGER,
    shared      INTEGER NOT NULL DEFAULT 0,
    closed      INTEGER,  -- the latest step when this call ended
    text        TEXT NOT NULL,
    text_blob   TEXT,     -- the whole text, if `text` is only its start
    output      TEXT NOT NULL DEFAULT '',
    output_blob TEXT,
    PRIMARY KEY (job, step)
);
CREATE INDEX steps_by_kind ON steps (job, kind, status, step);
CREATE INDEX rewinds ON steps (job, step, parent) WHERE parent IS NOT NULL;

CREATE TABLE changes (
    job     INTEGER NOT NULL,
    step    INTEGER NOT NULL,
    path    TEXT NOT NULL,
    before  TEXT NOT NULL,  -- JSON: [mode, blob], null for nothing, or why it is not covered
    after   TEXT NOT NULL,
    own     INTEGER NOT NULL,  -- the job's work, not the checkout itself or a merge of the base
    PRIMARY KEY (job, step, path)
) WITHOUT ROWID;

CREATE TABLE heads (
    job  INTEGER NOT NULL,
    step INTEGER NOT NULL,
    head TEXT NOT NULL,
    blob TEXT,
    pins TEXT NOT NULL,
    PRIMARY KEY (job, step)
);

CREATE TABLE notes (
    job    INTEGER NOT NULL,
    step   INTEGER NOT NULL,
    kind   TEXT NOT NULL,
    author TEXT NOT NULL,
    person INTEGER NOT NULL,
    text   TEXT NOT NULL,
    PRIMARY KEY (job, step)
);

CREATE TABLE attempts (
    job        INTEGER NOT NULL,
    number     INTEGER NOT NULL,
    first_step INTEGER NOT NULL,
    stage      TEXT NOT NULL,
    agent      TEXT,
    model      TEXT,
    last_step  INTEGER,
    outcome    TEXT,
    failure    TEXT,
    processes  TEXT NOT NULL,  -- JSON: [pid, start time] of the worker and its latest child
    inherited  INTEGER NOT NULL DEFAULT 0,  -- made by the job that this one was forked from
    PRIMARY KEY (job, number, first_step)
);
