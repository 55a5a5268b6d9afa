// Package daemon tests remitd on SQLite and PostgreSQL, and its page in Chromium.
package daemon
