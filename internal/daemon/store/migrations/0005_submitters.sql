-- +goose Up
ALTER TABLE tasks ADD COLUMN submitter TEXT NOT NULL DEFAULT '';
CREATE INDEX tasks_by_submitter ON tasks (submitter, id);
