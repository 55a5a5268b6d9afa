-- +goose Up
ALTER TABLE spend ADD COLUMN estimated_usd DOUBLE PRECISION NOT NULL DEFAULT 0;

-- A health check writes here, to learn whether the database takes writes.
CREATE TABLE health (
    id      INTEGER PRIMARY KEY,
    checked BIGINT NOT NULL
);
