package main

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// instructions is the project's part of the system text. Of the well-known files, only the first kind that is found counts.
func (in *instance) instructions() string {
	var text string
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		if text == "" {
			text = in.readUpwards(name)
		}
	}
	for _, pattern := range in.config.Instructions {
		text += in.readUpwards(pattern)
	}
	return text
}

func (in *instance) readUpwards(pattern string) string {
	var text strings.Builder
	for _, folder := range foldersUpTo(in.root, in.dir) {
		files, _ := filepath.Glob(filepath.Join(folder, pattern)) // a bad pattern matches nothing
		for _, file := range files {
			content, _ := os.ReadFile(file) // a folder has no text
			text.WriteString("\n" + string(content))
		}
	}
	return text.String()
}

// withFilesFilledIn replaces each {file:PATH} of a config, whose PATH is from the config's own folder.
func withFilesFilledIn(source configSource) (text []byte, err error) {
	reference := regexp.MustCompile(`\{file:([^}]+)\}`)
	text = reference.ReplaceAllFunc(source.text, func(match []byte) []byte {
		file := string(reference.FindSubmatch(match)[1])
		if !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(source.path), file)
		}
		content, readErr := os.ReadFile(file)
		if readErr != nil {
			err = readErr
		}
		quoted := bytes.TrimSpace(encode(strings.TrimSpace(string(content))))
		return quoted[1 : len(quoted)-1]
	})
	return text, err
}

// makeSnapshotFolder makes the folder in which the real engine keeps its snapshots of a repository.
func (r *round) makeSnapshotFolder() {
	root := repositoryRoot(r.instance.dir)
	if root != "" && r.instance.config.takesSnapshots() {
		name := fmt.Sprintf("%x", sha1.Sum([]byte(root)))
		must(os.MkdirAll(filepath.Join(r.engine.product.dataDir(), "snapshot", "project", name), 0o700))
	}
}
