// Package gate tests policies, approvals, records and undo.
package gate
