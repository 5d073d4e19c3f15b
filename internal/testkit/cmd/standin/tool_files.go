package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

func runRead(ctx context.Context, c call, input struct{ FilePath string }) (string, error) {
	path, err := c.permitPath(ctx, "read", input.FilePath)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	return string(content), err
}

func runWrite(ctx context.Context, c call, input struct{ FilePath, Content string }) (string, error) {
	path, err := c.permitPath(ctx, "edit", input.FilePath)
	if err != nil {
		return "", err
	}
	return "Wrote the file.", writeFile(path, input.Content)
}

func runEdit(ctx context.Context, c call, input struct{ FilePath, OldString, NewString string }) (string, error) {
	path, err := c.permitPath(ctx, "edit", input.FilePath)
	if err != nil {
		return "", err
	}
	return "Edited the file.", replaceInFile(path, input.OldString, input.NewString)
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}

func replaceInFile(path, before, after string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if n := strings.Count(string(content), before); n != 1 {
		return fmt.Errorf("the text to replace is in %s %d times", path, n)
	}
	return writeFile(path, strings.Replace(string(content), before, after, 1))
}

// filePatch is what a patch does to one file. An update has one hunk.
type filePatch struct{ verb, path, before, after string }

func parsePatch(text string) []*filePatch {
	header := regexp.MustCompile(`^\*\*\* (Add|Update|Delete) File: (.+)`)
	var files []*filePatch
	file := &filePatch{} // takes the lines before the first header
	for line := range strings.Lines(text) {
		if found := header.FindStringSubmatch(line); found != nil {
			file = &filePatch{verb: found[1], path: found[2]}
			files = append(files, file)
		}
		if line[0] == ' ' || line[0] == '-' {
			file.before += line[1:]
		}
		if line[0] == ' ' || line[0] == '+' {
			file.after += line[1:]
		}
	}
	return files
}

func runPatch(ctx context.Context, c call, input struct{ PatchText string }) (string, error) {
	files := parsePatch(input.PatchText)
	if len(files) == 0 {
		return "", errors.New("the patch names no file")
	}
	for _, file := range files {
		path, err := c.permitPath(ctx, "edit", file.path)
		if err != nil {
			return "", err
		}
		switch file.verb {
		case "Add":
			err = writeFile(path, file.after)
		case "Update":
			err = replaceInFile(path, file.before, file.after)
		case "Delete":
			err = os.Remove(path)
		}
		if err != nil {
			return "", err
		}
	}
	return "Applied the patch.", nil
}

// listFiles lists, a line each, the files in the call's directory that are wanted.
func (c call) listFiles(wanted func(relative string) bool) (string, error) {
	var listing strings.Builder
	dir := c.round.instance.dir
	err := fs.WalkDir(os.DirFS(dir), ".", func(relative string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.Type().IsRegular() && wanted(relative):
			listing.WriteString(filepath.Join(dir, relative) + "\n")
		}
		return nil
	})
	return listing.String(), err
}

func runGlob(ctx context.Context, c call, input struct{ Pattern string }) (string, error) {
	if err := c.permit(ctx, "glob", input.Pattern); err != nil {
		return "", err
	}
	pattern := strings.ReplaceAll(input.Pattern, "**/", "*")
	return c.listFiles(func(relative string) bool { return matches(pattern, relative) })
}

func runGrep(ctx context.Context, c call, input struct{ Pattern string }) (string, error) {
	if err := c.permit(ctx, "grep", input.Pattern); err != nil {
		return "", err
	}
	pattern, err := regexp.Compile(input.Pattern)
	if err != nil {
		return "", err
	}
	return c.listFiles(func(relative string) bool {
		content, err := os.ReadFile(filepath.Join(c.round.instance.dir, relative))
		return err == nil && pattern.Match(content)
	})
}

func runSkill(ctx context.Context, c call, input struct{ Name string }) (string, error) {
	if err := c.permit(ctx, "skill", input.Name); err != nil {
		return "", err
	}
	for _, base := range []string{c.round.instance.root, c.round.engine.product.home} {
		if content, err := os.ReadFile(filepath.Join(base, ".agents", "skills", input.Name, "SKILL.md")); err == nil {
			return string(content), nil
		}
	}
	return "", fmt.Errorf("there is no skill %q", input.Name)
}
