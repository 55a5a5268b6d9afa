// Package git tests git inside the sandbox, and the changes to protected paths that are held.
package git
