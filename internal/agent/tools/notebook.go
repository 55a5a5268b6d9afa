package tools

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A notebookEdit is the input of NotebookEdit.
type notebookEdit struct {
	Notebook string  `json:"notebook_path,omitempty"`
	CellID   string  `json:"cell_id,omitempty"`
	Source   *string `json:"new_source,omitempty"`
	CellType string  `json:"cell_type,omitempty"`
	Mode     string  `json:"edit_mode,omitempty"`
}

func (o jsonObject) set(key string, value any) { o[key] = notebookJSON(value) }

// notebookJSON writes a value as Jupyter does.
func notebookJSON(value any) []byte {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	e.SetIndent("", " ")
	_ = e.Encode(value) // It is text, or has been parsed.
	return b.Bytes()
}

func editNotebook(path string, edit notebookEdit) (string, error) {
	data, err := readFile(path)
	if err != nil {
		return "", err
	}
	var notebook jsonObject
	var cells []jsonObject
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if json.Unmarshal(data, &notebook) != nil || json.Unmarshal(notebook["cells"], &cells) != nil || slices.ContainsFunc(cells, func(c jsonObject) bool { return c == nil }) {
		return "", fmt.Errorf("%s is not a Jupyter notebook of version 4: use Edit", path)
	}
	var minor int
	_ = json.Unmarshal(notebook["nbformat_minor"], &minor) // Without one, it is an early version.
	const firstWithIDs = 5
	cells, at, err := edit.apply(cells, minor >= firstWithIDs)
	if err != nil {
		return "", err
	}
	notebook.set("cells", cells)
	done, err := writeFile(path, string(notebookJSON(notebook)))
	return fmt.Sprintf("%s (%s of cell-%d)", done, cmp.Or(edit.Mode, "replace"), at), err
}

// apply also returns the index of the cell that it changed.
func (e notebookEdit) apply(cells []jsonObject, withIDs bool) (_ []jsonObject, at int, err error) {
	at = e.find(cells)
	switch {
	case !slices.Contains([]string{"", "replace", "insert", "delete"}, e.Mode):
		return nil, 0, errors.New("edit_mode is unknown: give replace, insert or delete")
	case at < 0 && (e.CellID != "" || e.Mode != "insert"):
		return nil, 0, fmt.Errorf("there is no cell %q: give a cell's id, or cell-N for the one at the index N", e.CellID)
	case e.Mode == "delete":
		return slices.Delete(cells, at, at+1), at, nil
	case e.Source == nil:
		return nil, 0, errors.New("new_source is missing: give the cell's whole text")
	case e.CellType != "code" && e.CellType != "markdown" && (e.CellType != "" || e.Mode == "insert"):
		return nil, 0, errors.New("cell_type is missing or unknown: give code or markdown")
	case e.Mode == "insert":
		at++
		cells = slices.Insert(cells, at, jsonObject{"metadata": []byte("{}")})
		if withIDs {
			cells[at].set("id", strings.ToLower(rand.Text()[:8]))
		}
	}
	cell := cells[at]
	cell.set("cell_type", cmp.Or(e.CellType, cell.text("cell_type")))
	cell.set("source", slices.AppendSeq([]string{}, strings.Lines(*e.Source)))
	// What the old source printed no longer holds.
	delete(cell, "outputs")
	delete(cell, "execution_count")
	if cell.text("cell_type") == "code" {
		cell["outputs"], cell["execution_count"] = []byte("[]"), []byte("null")
		delete(cell, "attachments")
	}
	return cells, at, nil
}

func (e notebookEdit) find(cells []jsonObject) int {
	if at := slices.IndexFunc(cells, func(c jsonObject) bool { return c.text("id") == e.CellID }); at >= 0 && e.CellID != "" {
		return at
	}
	for at := range cells {
		if e.CellID == fmt.Sprint("cell-", at) {
			return at
		}
	}
	return -1
}
