-- What lets many jobs be seen together. In `links`, the kind `part` leads from a split job to one of its parts,
-- and `race` to the first job of a race. For `after` and `part` the step is the other job's, at which its work was last taken.

-- Each path that a job has itself changed: as it was before that, and as it is now. See relations.py.
CREATE TABLE touched (
    job   INTEGER NOT NULL,
    path  TEXT NOT NULL,
    first TEXT NOT NULL,
    last  TEXT NOT NULL,
    PRIMARY KEY (job, path)
) WITHOUT ROWID;

-- What was reviewed, and the comments that were sent. See reviews.py.
CREATE TABLE reviews (
    job      INTEGER NOT NULL,
    step     INTEGER NOT NULL,
    at       INTEGER,        -- the step that a person reviewed
    agent    TEXT,           -- the reviewer, if it was no person
    comments TEXT NOT NULL,  -- JSON
    PRIMARY KEY (job, step)
);

-- These two are derived, and outlive their job: removing one gives back neither its money nor its issue.
CREATE TABLE spending (
    job     INTEGER NOT NULL,
    quarter INTEGER NOT NULL,  -- the Unix time at which a quarter of an hour begins
    usd     REAL NOT NULL,
    PRIMARY KEY (job, quarter)
) WITHOUT ROWID;
CREATE INDEX spending_by_time ON spending (quarter);

CREATE TABLE taken_issues (
    job INTEGER PRIMARY KEY,
    key TEXT NOT NULL,  -- as its queue lists it
    url TEXT NOT NULL
);

-- Not derived: what the supervisor keeps of the budget and the tracker queues. See spending.py, queues.py, told.py.
CREATE TABLE daily_limit (usd REAL);
CREATE TABLE rate_limits (host TEXT PRIMARY KEY, until REAL NOT NULL);
CREATE TABLE told (news TEXT PRIMARY KEY, at REAL NOT NULL);
CREATE TABLE polls (
    repo      TEXT NOT NULL,
    name      TEXT NOT NULL,
    open      INTEGER NOT NULL,
    most      INTEGER,
    waiting   INTEGER NOT NULL,
    polled_at REAL NOT NULL,
    problem   TEXT
);

-- Not derived: the size of each job's change, as last measured. See change_sizes.py.
CREATE TABLE change_sizes (
    job     INTEGER PRIMARY KEY,
    step    INTEGER NOT NULL,  -- it takes in every change up to this one
    files   INTEGER NOT NULL,
    added   INTEGER,           -- lines
    removed INTEGER
);
CREATE TRIGGER forget_size AFTER DELETE ON jobs BEGIN DELETE FROM change_sizes WHERE job = old.job; END;

-- Not derived: each is written before its slot or pod is taken, and deleted once that is given back. See leases.py.
CREATE TABLE leases (
    job        INTEGER PRIMARY KEY,
    pool       TEXT NOT NULL,
    host       TEXT NOT NULL,
    pod        TEXT NOT NULL,
    context    TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    kubeconfig TEXT NOT NULL
);

-- The workflow of a job whose checks were amended, in place of the one that it was created with.
CREATE TABLE amended_workflows (job INTEGER PRIMARY KEY, step INTEGER NOT NULL, workflow TEXT NOT NULL);

-- Derived, and outlives its job. A revert takes the row away. See landings.py.
CREATE TABLE landings (job INTEGER PRIMARY KEY, onto TEXT, landed TEXT NOT NULL);
