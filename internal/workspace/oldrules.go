package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// ignoredAtBase takes the edits of an undo in place, and finds the files that it would delete although the
// .gitignore files of the baseline hid them. No snapshot says whether the caller had such a file, or what was in it.
func (s Space) ignoredAtBase(ctx context.Context, st *state, edits []edit) (map[string]bool, error) {
	var deleted []string
	for _, e := range edits {
		// In an ignored Sub, the baseline has the caller's files whatever the rules say.
		isInIgnoredSub := st.SubIgnored && strings.HasPrefix(e.Path, st.Sub+"/")
		if e.after.absent() && !isInIgnoredSub {
			deleted = append(deleted, e.Path)
		}
	}
	if len(deleted) == 0 {
		return nil, nil
	}
	rulesDir := s.scratch("old-rules")
	if err := s.writeRulesOfBase(ctx, st, rulesDir); err != nil {
		return nil, err
	}
	g := s.snapshotGit(st).with("GIT_DIR="+st.Common, "GIT_WORK_TREE="+rulesDir)
	g.dir = rulesDir
	return g.matchingIgnoreRules(ctx, deleted)
}

// writeRulesOfBase fills a folder with the baseline's .gitignore files, and nothing else.
func (s Space) writeRulesOfBase(ctx context.Context, st *state, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	g := s.snapshotGit(st).withIndex(s.scratch("old-rules-index"))
	if _, err := g.run(ctx, "read-tree", st.Base); err != nil {
		return err
	}
	records, err := g.list(ctx, "--stage")
	if err != nil {
		return err
	}
	for _, record := range records {
		name, rules := parseStaged(record)
		if path.Base(name) != ".gitignore" || rules.mode == modeSubmodule {
			continue
		}
		content, err := g.read(ctx, rules)
		if err != nil {
			return err
		}
		file := under(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
