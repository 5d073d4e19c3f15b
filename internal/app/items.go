package app

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/workspace"
)

const (
	// maxItemBytes is the longest path that Linux takes.
	maxItemBytes = 4096
	// maxItemListBytes has room for the most items, each of the most bytes, in UTF-16.
	maxItemListBytes = 2*maxTasks*(maxItemBytes+2) + 2
)

// itemFinder finds the items of --each for the tasks of one run.
type itemFinder struct {
	*App
	// lines is nil until standard input has been read, which can be done once for all tasks.
	lines    []string
	warnings []api.Message
}

func (f *itemFinder) warn(code string, pairs ...any) {
	isSame := func(warning api.Message) bool { return warning.Code == code }
	if !slices.ContainsFunc(f.warnings, isSame) {
		f.warnings = append(f.warnings, api.NewMessage(code, pairs...))
	}
}

// itemsFor returns each item once, in the order given. A task with no --each gets one empty item.
func (f *itemFinder) itemsFor(ctx context.Context, input *api.TaskInput, t *api.NewTask) ([]string, error) {
	switch {
	case len(input.Each) == 0:
		return []string{""}, nil
	case hasPlaceholder(t.Prompt), slices.ContainsFunc(input.Files, hasPlaceholder):
	case commandsHavePlaceholder(&t.Spec):
		f.warn("each.not_in_prompt")
	default:
		return nil, api.Usage("each.no_placeholder")
	}
	var found, folders []string
	for _, source := range input.Each {
		if source == "-" {
			lines, err := f.linesFor(ctx, &t.Spec)
			if err != nil {
				return nil, err
			}
			found = append(found, lines...)
			continue
		}
		files, passedOver, err := f.filesMatching(ctx, source, t.Spec.Dir)
		if err != nil {
			return nil, err
		}
		found = append(found, files...)
		folders = append(folders, passedOver...)
	}
	if len(found) == 0 {
		return nil, api.Usage("each.only_folders", "folders", firstFew(folders))
	}
	if len(folders) > 0 {
		f.warn("each.folders_left", "folders", firstFew(folders))
	}
	return f.distinctItems(found)
}

func (f *itemFinder) distinctItems(found []string) (items []string, err error) {
	isTaken := map[string]bool{}
	for _, item := range found {
		switch {
		case len(item) > maxItemBytes:
			return nil, api.Usage("each.item_size", "item", api.Clip(item, 60), "limit", maxItemBytes)
		case !utf8.ValidString(item):
			return nil, api.Usage("each.item_encoding", "item", strconv.Quote(item))
		case isTaken[item]:
			f.warn("each.repeated", "item", api.Clip(item, 200))
		default:
			isTaken[item] = true
			items = append(items, item)
		}
	}
	return items, nil
}

// linesFor returns the lines of standard input. They are any text, and only those that name a file are respelt.
func (f *itemFinder) linesFor(ctx context.Context, spec *api.Spec) (items []string, err error) {
	if f.lines == nil {
		f.lines, err = f.readLines(ctx)
	}
	if err != nil {
		return nil, err
	}
	if len(f.lines) == 0 {
		return nil, api.Usage("each.no_lines")
	}
	if len(f.lines) > maxTasks {
		return nil, api.Usage("usage.too_many", "count", len(f.lines), "limit", maxTasks)
	}
	for _, line := range f.lines {
		line = withoutPathQuotes(line, spec.Dir)
		// A check that was given the original's path would pass or fail whatever the task did in its copy.
		if spec.Worktree && filepath.IsAbs(line) {
			line = pathForTask(line, spec.Dir)
		}
		mayPassForOption := strings.HasPrefix(line, "-") && !isPathIn(spec.Dir, line)
		if mayPassForOption && commandsHavePlaceholder(spec) {
			f.warn("each.dash", "item", api.Clip(line, 200))
		}
		items = append(items, line)
	}
	return items, nil
}

// readLines also takes the names that find -print0 and git's -z end with a NUL, which it leaves as they are.
func (f *itemFinder) readLines(ctx context.Context) ([]string, error) {
	raw, err := f.readBytes(ctx, "-", maxItemListBytes+1)
	if err != nil {
		return nil, err
	}
	if len(raw) > maxItemListBytes {
		return nil, api.Usage("each.input_size", "limit", maxTasks)
	}
	text, err := decodeText(raw, "-")
	if err == nil {
		return nonBlankLines(string(text)), nil
	}
	names, endsInNUL := strings.CutSuffix(string(raw), "\x00")
	lines := strings.Split(names, "\x00")
	// UTF-16 with no byte order mark would give a name for each letter.
	longNames := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return len(line) <= 1 })
	mayBeUTF16 := 2*len(longNames) <= len(lines) || slices.Contains(lines, "\n") || slices.Contains(lines, "")
	if !endsInNUL || mayBeUTF16 || !utf8.Valid(raw) {
		return nil, api.Usage("each.input_encoding")
	}
	return lines, nil
}

// nonBlankLines takes any line ends. Lists that were joined have a byte order mark inside.
func nonBlankLines(text string) (lines []string) {
	isLineEnd := func(c rune) bool { return c == '\n' || c == '\r' }
	isPadding := func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' }
	for line := range strings.FieldsFuncSeq(text, isLineEnd) {
		line = strings.TrimFunc(line, isPadding)
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// withoutPathQuotes undoes the quotes that git puts round a name such as a Chinese one, if that gives a file which is there.
func withoutPathQuotes(line, dir string) string {
	if !strings.HasPrefix(line, `"`) || isPathIn(dir, line) {
		return line
	}
	path, err := strconv.Unquote(line)
	if err != nil || path == "" || !isPathIn(dir, path) {
		return line
	}
	return path
}

// pathForTask spells an absolute path so that it holds in a copy too: from dir if it is in dir's checkout, and otherwise as it is.
func pathForTask(path, dir string) string {
	// Only the folder is resolved, so that a link keeps its own name.
	canonical := filepath.Join(home.Canonical(filepath.Dir(filepath.Clean(path))), filepath.Base(path))
	relative, err := filepath.Rel(dir, canonical)
	if err != nil || !isWithin(canonical, workspace.CheckoutRoot(dir)) {
		return path
	}
	return relative
}
