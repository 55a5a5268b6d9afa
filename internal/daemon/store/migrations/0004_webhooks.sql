-- +goose Up
CREATE TABLE webhooks (
    id  TEXT PRIMARY KEY,
    doc TEXT NOT NULL
);
