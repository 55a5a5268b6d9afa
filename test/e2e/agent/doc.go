// Package agent tests sessions of the real agent CLI with a scripted model.
package agent
