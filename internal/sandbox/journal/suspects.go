package journal

import (
	"fmt"
	"strings"
)

// Suspect replaces the list of protected paths that must be quarantined if
// they exist once the run is over.
func (w *Writer) Suspect(paths []string) error {
	if _, err := fmt.Fprintf(w.log, "\n"+suspectFormat, strings.Join(paths, "\x00")); err != nil {
		return fmt.Errorf("cannot write the journal: %w", err)
	}
	return nil
}

// Suspects returns the last list given to [Writer.Suspect].
func (j *Journal) Suspects() []string {
	if j.suspects == "" {
		return nil
	}
	return strings.Split(j.suspects, "\x00")
}
