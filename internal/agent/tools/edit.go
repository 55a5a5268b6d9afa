package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const maxFile = 16 << 20

func errTooLarge(what string) error {
	return fmt.Errorf("%s is over %d MiB: use a shell command", what, maxFile>>20)
}

// An editError is worded as Claude Code words it, since models know those sentences.
type editError string

func (c editError) Error() string { return string(c) }

// writeFile writes in place, which keeps the file's mode and its links.
func writeFile(path, content string) (string, error) {
	done := "Updated "
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		done = "Created "
		if dir, _ := filepath.Split(path); dir != "" {
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return "", err
			}
		}
	case err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file: give a file's path", path)
	}
	return done + path, os.WriteFile(path, []byte(content), 0o666)
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		// Opening lets the sandbox name a restriction that hides the file.
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file: give a file's path", path)
	case info.Size() > maxFile:
		return nil, errTooLarge(path)
	}
	return os.ReadFile(path)
}

// editFile takes an empty old for the making of a file.
func editFile(path, old, with string, all bool) (string, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && old == "" {
		return writeFile(path, with)
	}
	data, err := readFile(path)
	if err != nil {
		return "", err
	}
	text, count, err := replace(string(data), old, with, all)
	if err != nil {
		return "", err
	}
	done, err := writeFile(path, text)
	return fmt.Sprintf("%s (replacements: %d)", done, count), err
}

// replace follows the line endings of text, as a model sees and writes only LF.
func replace(text, old, with string, all bool) (_ string, count int, err error) {
	switch {
	case old == with:
		return "", 0, editError("No changes to make: old_string and new_string are exactly the same.")
	case old == "" && text != "":
		return "", 0, editError("Cannot create new file - file already exists.")
	}
	crlf := func(s string) string { return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\n", "\r\n") }
	mostlyCRLF := 2*strings.Count(text, "\r\n") > strings.Count(text, "\n")
	if strings.Contains(text, crlf(old)) && (mostlyCRLF || !strings.Contains(text, old)) {
		old, with = crlf(old), crlf(with)
	}
	count = strings.Count(text, old)
	switch {
	case count == 0:
		return "", 0, editError("String to replace not found in file.")
	case count > 1 && !all:
		return "", 0, editError(fmt.Sprintf("Found %d matches of the string to replace, but replace_all is false. "+
			"Set replace_all to change them all, or add context to single one out.", count))
	case int64(len(text))+int64(count)*int64(len(with)-len(old)) > maxFile:
		return "", 0, errTooLarge("the edited file")
	}
	return strings.ReplaceAll(text, old, with), count, nil
}
