-- What lets many jobs be seen together. In `links`, the kind `part` leads from a split job to one of its parts,
-- and for `after` and `part` the step is the other job's, at which its work was last taken.

-- Each path that a job has itself changed: as it was before that, and as it is now. See overlaps.py.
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
