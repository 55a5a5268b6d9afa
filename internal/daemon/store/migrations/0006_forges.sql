-- +goose Up
CREATE TABLE repos (
    id  TEXT PRIMARY KEY,
    doc TEXT NOT NULL
);

-- When a project's pull request is next seen to, in Unix milliseconds, or 0 for never.
ALTER TABLE projects ADD COLUMN due BIGINT NOT NULL DEFAULT 0;
CREATE INDEX projects_by_due ON projects (due);
