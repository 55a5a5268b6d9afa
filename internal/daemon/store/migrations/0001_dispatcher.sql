-- One text serves SQLite and PostgreSQL. A column holds what a query needs, and
-- doc the rest, as JSON. A released migration never changes.

-- +goose Up
CREATE TABLE agents (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
);

CREATE TABLE tasks (
    id       TEXT PRIMARY KEY,
    state    TEXT NOT NULL,
    agent    TEXT NOT NULL,
    parent   TEXT NOT NULL,
    root     TEXT NOT NULL,
    schedule TEXT NOT NULL,
    priority INTEGER NOT NULL,
    job      BIGINT NOT NULL,
    parked   TEXT NOT NULL,
    doc      TEXT NOT NULL
);
CREATE INDEX tasks_by_state ON tasks (state, id);
CREATE INDEX tasks_by_agent ON tasks (agent, id);
CREATE INDEX tasks_by_parent ON tasks (parent, id);
CREATE INDEX tasks_by_root ON tasks (root, id);
CREATE INDEX tasks_by_schedule ON tasks (schedule, id);
CREATE INDEX tasks_by_job ON tasks (job);
CREATE INDEX tasks_by_parked ON tasks (parked, priority, id);

CREATE TABLE attachments (
    task TEXT NOT NULL REFERENCES tasks (id),
    name TEXT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (task, name)
);

CREATE TABLE runs (
    task   TEXT NOT NULL REFERENCES tasks (id),
    number INTEGER NOT NULL,
    doc    TEXT NOT NULL,
    PRIMARY KEY (task, number)
);

CREATE TABLE leases (
    task    TEXT PRIMARY KEY REFERENCES tasks (id),
    run     INTEGER NOT NULL,
    job     BIGINT NOT NULL,
    beat    BIGINT NOT NULL,
    stopped BOOLEAN NOT NULL
);

CREATE TABLE folders (
    task TEXT PRIMARY KEY REFERENCES tasks (id),
    path TEXT NOT NULL
);

CREATE TABLE events (
    id   BIGINT PRIMARY KEY,
    task TEXT NOT NULL,
    root TEXT NOT NULL,
    type TEXT NOT NULL,
    doc  TEXT NOT NULL
);
CREATE INDEX events_by_task ON events (task, id);
CREATE INDEX events_by_root ON events (root, id);

CREATE TABLE requests (
    id     TEXT PRIMARY KEY,
    task   TEXT NOT NULL REFERENCES tasks (id),
    action TEXT NOT NULL,
    state  TEXT NOT NULL,
    doc    TEXT NOT NULL
);
CREATE INDEX requests_by_action ON requests (action, id);
CREATE INDEX requests_by_task ON requests (task, id);
CREATE INDEX requests_by_state ON requests (state, id);

CREATE TABLE reservations (
    id  TEXT PRIMARY KEY,
    doc TEXT NOT NULL
);

CREATE TABLE spend (
    day      TEXT NOT NULL,
    agent    TEXT NOT NULL,
    own_usd  DOUBLE PRECISION NOT NULL,
    tree_usd DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (day, agent)
);

CREATE TABLE schedules (
    id   TEXT PRIMARY KEY,
    next BIGINT NOT NULL,
    doc  TEXT NOT NULL
);

CREATE TABLE firings (
    schedule TEXT NOT NULL,
    due      BIGINT NOT NULL,
    PRIMARY KEY (schedule, due)
);

CREATE TABLE receipts (
    caller TEXT NOT NULL,
    name   TEXT NOT NULL,
    doc    TEXT NOT NULL,
    PRIMARY KEY (caller, name)
);

CREATE TABLE tokens (
    id   TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    doc  TEXT NOT NULL
);
