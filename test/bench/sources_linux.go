package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

const (
	// sourceDir holds the sources, in the archive and in a workspace.
	sourceDir = "src"
	// needle is on one line of every needleEvery-th file.
	needle      = "Deprecated"
	needleEvery = 50
)

// sources is a tar archive of files that look like code.
type sources struct {
	path         string
	files, bytes int
}

func (s sources) needles() int { return (s.files + needleEvery - 1) / needleEvery }

// sources always makes the same files, of 1 to 8 KB, ten to a folder and four folders deep.
func (l *lab) sources(files int) (sources, error) {
	if s, ok := l.archives[files]; ok {
		return s, nil
	}
	s := sources{path: fmt.Sprintf("%s/sources-%d.tar", l.root, files), files: files}
	file, err := os.Create(s.path)
	if err != nil {
		return s, err
	}
	buffer := bufio.NewWriter(file)
	archive := tar.NewWriter(buffer)
	random := rand.New(rand.NewPCG(1, 1))
	add := func(kind byte, name string, mode int64, text []byte) {
		if err == nil {
			err = archive.WriteHeader(&tar.Header{
				Typeflag: kind, Name: name, Mode: mode, Size: int64(len(text)), Uid: os.Getuid(), Gid: os.Getgid(), ModTime: time.Unix(1.7e9, 0),
			})
		}
		if err == nil {
			_, err = archive.Write(text)
		}
	}
	for i := range files {
		module := fmt.Sprintf("%s/module%d/", sourceDir, i/1000)
		group := fmt.Sprintf("%sgroup%d/", module, i/100)
		path := fmt.Sprintf("%spackage%d/", group, i/10)
		for _, folder := range []struct {
			path  string
			holds int
		}{{sourceDir + "/", files}, {module, 1000}, {group, 100}, {path, 10}} {
			if i%folder.holds == 0 {
				add(tar.TypeDir, folder.path, 0o755, nil)
			}
		}
		text := sourceText(random, i%needleEvery == 0)
		add(tar.TypeReg, fmt.Sprintf("%sfile%d.go", path, i), 0o644, text)
		s.bytes += len(text)
	}
	l.archives[files] = s
	return s, errors.Join(err, archive.Close(), buffer.Flush(), file.Close())
}

func sourceText(random *rand.Rand, withNeedle bool) []byte {
	words := strings.Fields("Buffer Client Decode Entry Filter Handle Index Merge Parse Queue Reader Server Token Update Value Write")
	word := func() string { return words[random.IntN(len(words))] }
	text := bytes.NewBufferString("package example\n")
	if withNeedle {
		text.WriteString("\n// " + needle + ": use the next one.\n")
	}
	for size := 1000 + random.IntN(7000); text.Len() < size; {
		fmt.Fprintf(text, "\nfunc %s%s(in *%s) error {\n\tif err := in.%s(%d); err != nil {\n\t\treturn err\n\t}\n\treturn in.%s()\n}\n",
			word(), word(), word(), word(), random.IntN(10_000), word())
	}
	return text.Bytes()
}
