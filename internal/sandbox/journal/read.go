package journal

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/remit/remit/internal/base/record"
)

// A Journal is what the writers of one run noted.
type Journal struct {
	pack    *os.File
	before  map[string]State
	blocks  []*record.Block
	byKey   map[blockKey]*record.Block
	omitted int
	// suspects is the last list of suspect paths, joined by NUL.
	suspects string
}

// Read parses log from its start, and passes over torn entries. Both files must
// be open for reading, and the pack, which may be nil, must stay open for
// [Journal.Deltas].
func Read(log, pack *os.File) (*Journal, error) {
	j := &Journal{pack: pack, before: map[string]State{}, byKey: map[blockKey]*record.Block{}}
	lines := bufio.NewScanner(io.NewSectionReader(log, 0, math.MaxInt64))
	lines.Buffer(nil, math.MaxInt)
	if lines.Scan() {
		var found int
		if !scan(lines.Text(), headerFormat, &found) {
			return nil, fmt.Errorf("%s is not a journal: it has no version line", log.Name())
		}
		if found != version {
			return nil, fmt.Errorf("%s has version %d, and this remit reads %d: use the remit that wrote it", log.Name(), found, version)
		}
	}
	for lines.Scan() {
		j.add(lines.Text())
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	return j, nil
}

func (j *Journal) add(line string) {
	if !strings.HasSuffix(line, ";") {
		return
	}
	// The commonest entry by far is spared the cost of scan.
	if quoted, ok := strings.CutPrefix(line[:len(line)-1], absentPrefix); ok {
		if path, err := strconv.Unquote(quoted); err == nil {
			j.addPath(path, State{})
		}
		return
	}
	var (
		path string
		b    record.Block
	)
	s := State{Exists: true}
	switch {
	case scan(line, presentFormat, &path, &s.Mode, &s.Size, &s.Mtime, &s.Ctime, &s.Inode, &s.Link, &s.Offset):
		j.addPath(path, s)
	case scan(line, blockFormat, &b.Kind, &b.Target, &b.Restriction, &b.Need, &b.Count):
		j.addBlock(b)
	case scan(line, retractFormat, &b.Kind, &b.Target):
		j.retract(blockKey{b.Kind, b.Target})
	case scan(line, omittedFormat, &b.Count):
		j.omitted += b.Count
	case scan(line, suspectFormat, &path):
		j.suspects = path
	}
}

func (j *Journal) addPath(path string, s State) {
	if _, noted := j.before[path]; !noted {
		j.before[path] = s
	}
}

func (j *Journal) addBlock(b record.Block) {
	key := blockKey{b.Kind, b.Target}
	if known := j.byKey[key]; known != nil {
		known.Count += b.Count
		return
	}
	j.byKey[key] = &b
	j.blocks = append(j.blocks, &b)
}

func (j *Journal) retract(key blockKey) {
	if i := slices.Index(j.blocks, j.byKey[key]); i >= 0 {
		j.blocks = slices.Delete(j.blocks, i, i+1)
		delete(j.byKey, key)
	}
}

// Blocked returns the first 1,000 blocks of all writers, in order of first
// occurrence, and the number of attempts on further targets.
func (j *Journal) Blocked() (blocks []record.Block, omitted int) {
	omitted = j.omitted
	for _, b := range j.blocks {
		if len(blocks) < maxTargets {
			blocks = append(blocks, *b)
		} else {
			omitted += b.Count
		}
	}
	return blocks, omitted
}
