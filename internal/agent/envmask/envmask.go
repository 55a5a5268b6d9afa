// Package envmask writes stars over the values of a workspace's untracked .env
// files. A command may be allowed to read one, and those who follow it are not.
package envmask

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/remit/remit/internal/base/dotenv"
	"github.com/remit/remit/internal/base/safefile"
	"github.com/remit/remit/internal/base/secret"
	"github.com/remit/remit/internal/sandbox/egress/mask"
)

const maxFile = 128 << 10

var (
	// An assignment may be commented out, as an earlier key often is.
	assignment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[#\s\x{feff}]*(?:export\s+)?(([A-Za-z_][\w.-]*)\s*[=:]\s*(?:"([^"]*)|'([^']*)|(.*?)(?:\s+#.*)?$))`)
	})
	word = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[a-z]+$`)
	})
)

// A Mask knows every value that the files have had when it looked. It is safe for concurrent use.
type Mask struct {
	workspace string

	mu sync.Mutex
	// files holds what each file held last.
	files  map[string]string
	values mask.Set
}

// New searches the whole workspace. Of later files, it finds those at the top, and those given to [Mask.Watch].
func New(workspace string) *Mask {
	m := &Mask{workspace: workspace, files: map[string]string{}}
	paths, _ := dotenv.Find(workspace, 0)
	m.Watch(paths...)
	return m
}

// Watch takes in those of paths that are .env files.
func (m *Mask) Watch(paths ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, path := range paths {
		if _, known := m.files[path]; !known && dotenv.Named(path) && !dotenv.Foreign(path, m.workspace) {
			m.files[path] = ""
		}
	}
	for path, last := range m.files {
		data, err := safefile.ReadFile(path, maxFile)
		if err != nil || string(data) == last {
			continue
		}
		m.files[path] = string(data)
		if dotenv.Secret(path, m.workspace) {
			m.learn(string(data))
		}
	}
}

func (m *Mask) learn(text string) {
	add := func(value string) {
		if len(value) >= mask.MinSecret {
			m.values.Add(value)
		}
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		parts := assignment().FindStringSubmatch(line)
		if parts == nil || secret.Random(parts[2]) { // It is part of a value of several lines.
			if !strings.HasPrefix(line, "#") {
				add(strings.Trim(line, `"'`))
			}
			continue
		}
		value := parts[3] + parts[4] + parts[5]
		switch named := secret.Named(parts[2], value); {
		case named && len(value) < mask.MinSecret:
			add(parts[1])
		case named || !word().MatchString(value): // Words such as "development" are everywhere.
			add(value)
		}
	}
}

// Text returns text without the values.
func (m *Mask) Text(text string) string {
	if text == "" {
		return ""
	}
	top, _ := dotenv.Find(m.workspace, 1)
	m.Watch(top...)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.values.Text(text)
}

// Texts returns a copy of texts without the values.
func (m *Mask) Texts(texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = m.Text(text)
	}
	return texts
}

// JSON returns data without the values. If the stars break it, as in a number, it becomes one string.
func (m *Mask) JSON(data json.RawMessage) json.RawMessage {
	masked := m.Text(string(data))
	switch {
	case masked == string(data):
		return data
	case json.Valid([]byte(masked)):
		return json.RawMessage(masked)
	}
	quoted, _ := json.Marshal(masked) // Any string can be encoded.
	return quoted
}
