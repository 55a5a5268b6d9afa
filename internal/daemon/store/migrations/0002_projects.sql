-- +goose Up
CREATE TABLE projects (
    id      TEXT PRIMARY KEY,
    root    TEXT NOT NULL,
    removed BOOLEAN NOT NULL,
    doc     TEXT NOT NULL
);
CREATE INDEX projects_by_root ON projects (root, id);
