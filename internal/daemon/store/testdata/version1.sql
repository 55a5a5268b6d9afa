-- A SQLite database as version 1 of the schema wrote it. Every later remitd must open it.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE remit_version (
		id INTEGER PRIMARY KEY AUTOINCREMENT,
		version_id INTEGER NOT NULL,
		is_applied INTEGER NOT NULL,
		tstamp TIMESTAMP DEFAULT (datetime('now'))
	);
INSERT INTO remit_version VALUES(1,0,1,'2026-03-01 06:00:00');
INSERT INTO remit_version VALUES(2,1,1,'2026-03-01 06:00:00');
CREATE TABLE agents (
    name TEXT PRIMARY KEY,
    doc  TEXT NOT NULL
);
INSERT INTO agents VALUES('qa','{"name":"qa","definition":{"version":1,"workspace":"/srv/project"},"updated":"2026-03-01T06:00:00Z","spent_today_usd":0}');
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
INSERT INTO tasks VALUES('task1','queued','qa','','task1','schedule1',2,1,'','{"id":"task1","title":"Daily QA","agent":"qa","state":"queued","reason":"its daemon was stopped","priority":2,"role":"","root":"task1","schedule":"schedule1","due":"2026-03-01T06:00:00Z","workspace":"/srv/project","attempts":1,"max_attempts":3,"cost_usd":0.25,"budget_usd":5,"created_by":"schedule schedule1","created":"2026-03-01T06:00:00Z","updated":"2026-03-01T06:00:00Z","writes":true,"runs":1,"job":1,"unmeasured":"2026-03-01T06:00:00Z","machine":"build.example.test:1"}');
CREATE TABLE attachments (
    task TEXT NOT NULL REFERENCES tasks (id),
    name TEXT NOT NULL,
    data BYTEA NOT NULL,
    PRIMARY KEY (task, name)
);
INSERT INTO attachments VALUES('task1','input',X'7b227469746c65223a224461696c79205141222c2270726f6d7074223a2252756e20746865207465737473227d');
CREATE TABLE runs (
    task   TEXT NOT NULL REFERENCES tasks (id),
    number INTEGER NOT NULL,
    doc    TEXT NOT NULL,
    PRIMARY KEY (task, number)
);
INSERT INTO runs VALUES('task1',1,'{"number":1,"kind":"attempt","attempt":1,"agent":"qa","worker":"build.example.test/7","started":"2026-03-01T06:00:00Z","ended":"2026-03-01T06:00:00Z","outcome":"interrupted","cost_usd":0.25}');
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
INSERT INTO events VALUES(1,'task1','task1','comment','{"id":0,"type":"comment","time":"2026-03-01T06:00:00Z","task_id":"task1","comment":{"by":"maria","text":"Lint too","created":"2026-03-01T06:00:00Z"}}');
CREATE TABLE requests (
    id     TEXT PRIMARY KEY,
    task   TEXT NOT NULL REFERENCES tasks (id),
    action TEXT NOT NULL,
    state  TEXT NOT NULL,
    doc    TEXT NOT NULL
);
INSERT INTO requests VALUES('request1','task1','key1','pending','{"version":1,"id":"request1","state":"pending","session":"task-task1","workspace":"/srv/project","created":"2026-03-01T06:00:00Z","key":"key1","action":{"argv":null,"cwd":"","digest":""},"decision":{"effect":"","rule":"","source":"","reason":""},"bound":null,"scopes":["once"],"task":"task1","machine":"build.example.test:1"}');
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
INSERT INTO spend VALUES('2026-03-01','qa',0.25,0.25);
CREATE TABLE schedules (
    id   TEXT PRIMARY KEY,
    next BIGINT NOT NULL,
    doc  TEXT NOT NULL
);
INSERT INTO schedules VALUES('schedule1',1772431200,'{"id":"schedule1","cron":"0 7 * * *","zone":"Europe/Berlin","catch_up":"latest","task":{"title":"Daily QA","prompt":"Run the tests","agent":"qa"},"paused":false,"next":"2026-03-02T06:00:00Z","last":"2026-03-01T06:00:00Z","created_by":"maria","created":"2026-03-01T06:00:00Z"}');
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
INSERT INTO tokens VALUES('token1','sha256:00','{"id":"token1","name":"maria","role":"operator","created":"2026-03-01T06:00:00Z"}');
CREATE TABLE river_leader (
    elected_at timestamp NOT NULL,
    expires_at timestamp NOT NULL,
    leader_id text NOT NULL,
    name text PRIMARY KEY NOT NULL DEFAULT 'default' CHECK (name = 'default'),
    CONSTRAINT name_length CHECK (length(name) > 0 AND length(name) < 128),
    CONSTRAINT leader_id_length CHECK (length(leader_id) > 0 AND length(leader_id) < 128)
);
CREATE TABLE river_migration (
    line text NOT NULL,
    version integer NOT NULL,
    created_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    CONSTRAINT line_length CHECK (length(line) > 0 AND length(line) < 128),
    CONSTRAINT version_gte_1 CHECK (version >= 1),
    PRIMARY KEY (line, version)
);
INSERT INTO river_migration VALUES('main',1,'2026-03-01 06:00:00');
INSERT INTO river_migration VALUES('main',2,'2026-03-01 06:00:00');
INSERT INTO river_migration VALUES('main',3,'2026-03-01 06:00:00');
INSERT INTO river_migration VALUES('main',4,'2026-03-01 06:00:00');
INSERT INTO river_migration VALUES('main',5,'2026-03-01 06:00:00');
INSERT INTO river_migration VALUES('main',6,'2026-03-01 06:00:00');
INSERT INTO river_migration VALUES('main',7,'2026-03-01 06:00:00');
INSERT INTO river_migration VALUES('main',8,'2026-03-01 06:00:00');
CREATE TABLE river_notification (
    id integer PRIMARY KEY AUTOINCREMENT,
    created_at timestamp NOT NULL DEFAULT (datetime('now', 'subsec')),
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (length(topic) > 0 AND length(topic) < 128)
);
CREATE TABLE river_queue (
    name text PRIMARY KEY NOT NULL,
    created_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    metadata blob NOT NULL DEFAULT (jsonb('{}')),
    paused_at timestamp,
    updated_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE TABLE river_job (
    id integer PRIMARY KEY AUTOINCREMENT,
    args blob NOT NULL DEFAULT (jsonb('{}')),
    attempt integer NOT NULL DEFAULT 0,
    attempted_at timestamp,
    attempted_by blob, -- json
    created_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    errors blob, -- json
    finalized_at timestamp,
    kind text NOT NULL,
    max_attempts integer NOT NULL DEFAULT 25,
    metadata blob NOT NULL DEFAULT (jsonb('{}')),
    priority integer NOT NULL DEFAULT 1,
    queue text NOT NULL DEFAULT 'default',
    state text NOT NULL DEFAULT 'available',
    scheduled_at timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP,
    tags blob NOT NULL DEFAULT (jsonb('[]')),
    unique_key blob,
    unique_states integer,
    CONSTRAINT finalized_or_finalized_at_null CHECK (
        (finalized_at IS NULL AND state NOT IN ('cancelled', 'completed', 'discarded')) OR
        (finalized_at IS NOT NULL AND state IN ('cancelled', 'completed', 'discarded'))
    ),
    CONSTRAINT priority_in_range CHECK (priority >= 1 AND priority <= 4),
    CONSTRAINT queue_length CHECK (length(queue) > 0 AND length(queue) < 128),
    CONSTRAINT kind_length CHECK (length(kind) > 0 AND length(kind) < 128),
    CONSTRAINT state_valid CHECK (state IN ('available', 'cancelled', 'completed', 'discarded', 'pending', 'retryable', 'running', 'scheduled'))
);
INSERT INTO river_job VALUES(1,X'bc477461736b577461736b31',0,NULL,NULL,'2026-03-01 06:00:00',NULL,NULL,'task',25,X'cc26c71272697665723a756e697175655f6e6f6e6365c71065316237373163383331623231613739',2,'default','available','2026-03-01 06:00:00',X'0b',NULL,NULL);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('remit_version',2);
INSERT INTO sqlite_sequence VALUES('river_job',1);
CREATE INDEX tasks_by_state ON tasks (state, id);
CREATE INDEX tasks_by_agent ON tasks (agent, id);
CREATE INDEX tasks_by_parent ON tasks (parent, id);
CREATE INDEX tasks_by_root ON tasks (root, id);
CREATE INDEX tasks_by_schedule ON tasks (schedule, id);
CREATE INDEX tasks_by_job ON tasks (job);
CREATE INDEX tasks_by_parked ON tasks (parked, priority, id);
CREATE INDEX events_by_task ON events (task, id);
CREATE INDEX events_by_root ON events (root, id);
CREATE INDEX requests_by_action ON requests (action, id);
CREATE INDEX requests_by_task ON requests (task, id);
CREATE INDEX requests_by_state ON requests (state, id);
CREATE INDEX river_notification_created_at_idx ON river_notification (created_at);
CREATE INDEX river_notification_topic_id_idx ON river_notification (topic, id);
CREATE INDEX river_job_kind ON river_job (kind);
CREATE INDEX river_job_state_and_finalized_at_index ON river_job (state, finalized_at) WHERE finalized_at IS NOT NULL;
CREATE INDEX river_job_prioritized_fetching_index ON river_job (state, queue, priority, scheduled_at, id);
CREATE UNIQUE INDEX river_job_unique_idx ON river_job (unique_key)
    WHERE unique_key IS NOT NULL
        AND unique_states IS NOT NULL
        AND CASE state
            WHEN 'available' THEN unique_states & (1 << 0)
            WHEN 'cancelled' THEN unique_states & (1 << 1)
            WHEN 'completed' THEN unique_states & (1 << 2)
            WHEN 'discarded' THEN unique_states & (1 << 3)
            WHEN 'pending'   THEN unique_states & (1 << 4)
            WHEN 'retryable' THEN unique_states & (1 << 5)
            WHEN 'running'   THEN unique_states & (1 << 6)
            WHEN 'scheduled' THEN unique_states & (1 << 7)
            ELSE 0
        END >= 1;
COMMIT;
