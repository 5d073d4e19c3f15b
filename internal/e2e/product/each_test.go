package product

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// promptForEach has the model say "done", whatever the item.
func promptForEach() string { return "Look at <{}>. " + kit.InlinePrompt(kit.Say("done")) }

func titlesOf(s api.Snapshot) (titles []string) {
	for _, task := range s.Tasks {
		titles = append(titles, task.Title)
	}
	return titles
}

func withFiles(c harness.Caller, names ...string) harness.Caller {
	for _, name := range names {
		c.Write(name, "x\n")
	}
	return c
}

func TestEachMakesATaskForEachMatchingFile(t *testing.T) {
	t.Parallel()
	c := withFiles(shared(t).InNewRepo(".gitignore", "deps/\n"),
		"a.ts", "-b.ts", "src/c.ts", "src/d.tsx", "src/[id]/e.ts", "src/.cache/f.ts", "src/folder.ts/g.md", "deps/h.ts")
	assert.NoError(t, os.Symlink("..", c.Path("src/loop")))
	for _, example := range []struct {
		args    []string
		titles  string
		warning string
	}{
		{args: []string{"**/*.ts"}, titles: "-b.ts a.ts src/[id]/e.ts src/c.ts", warning: "1 that git ignores"},
		{args: []string{"deps/**"}, titles: "deps/h.ts"},
		{args: []string{"./src/*.{ts,tsx}"}, titles: "src/c.ts src/d.tsx"},
		{args: []string{"src/[cd].ts*"}, titles: "src/c.ts src/d.tsx"},
		{args: []string{"src/[id]/*.ts"}, titles: "src/[id]/e.ts"},
		{args: []string{"src/f*/"}, titles: "src/folder.ts"},
		{args: []string{c.Path("src/*.tsx")}, titles: "src/d.tsx"},
		{args: []string{"*.tsx", "--dir", "src"}, titles: "d.tsx"},
		// These are as a shell leaves a glob with no quotes.
		{args: []string{"a.ts", "-b.ts", "src/[id]/e.ts", "src/folder.ts"}, titles: "a.ts -b.ts src/[id]/e.ts", warning: "left out folders"},
		{args: []string{"src/c.ts", "src/d.tsx", "--dir", "src"}, titles: "c.ts d.tsx"},
		{args: []string{"a.ts", "--each", "a.*"}, titles: "a.ts", warning: "given twice"},
	} {
		s := c.Snapshot(0, append([]string{"--prompt", promptForEach(), "--wait", "--each"}, example.args...)...)
		assert.Equal(t, fmt.Sprint(example.args), strings.Join(titlesOf(s), " "), example.titles)
		assert.Contains(t, *s.Tasks[0].Prompt, "<"+s.Tasks[0].Title+">")
		warnings := strings.Join(s.Warnings, "\n")
		assert.Contains(t, warnings, example.warning)
		assert.Equal(t, "warned: "+warnings, strings.Contains(warnings, "--each"), example.warning != "")
	}
}

func TestEachReadsLinesAsUsersSaveThem(t *testing.T) {
	t.Parallel()
	c := withFiles(shared(t).InNewDir("lines"), "中.txt")
	const saved = "\ufeffone two\r\n\r\n  \r\n\"\\344\\270\\255.txt\"\r\n\ufeff\"quoted\" \rlast"
	inUTF16, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(saved)))
	assert.NoError(t, err)
	for _, text := range []string{saved, string(inUTF16)} {
		s := c.WithStdin(text).Snapshot(0, "--each", "-", "--prompt", promptForEach(), "--wait")
		assert.Equal(t, "titles", titlesOf(s), []string{"one two", "中.txt", `"quoted"`, "last"})
	}
}

func TestEachTakesNamesThatEndInANULExactly(t *testing.T) {
	t.Parallel()
	names := []string{"a.ts", " padded ", "two\nlines", "中.txt"}
	c := withFiles(shared(t).InNewDir("nul"), names...).WithStdin(strings.Join(names, "\x00") + "\x00")
	s := c.Snapshot(0, "--each", "-", "--check", "test -f {}", "--prompt", promptForEach(), "--wait")
	assert.Equal(t, "ok tasks", s.Summary.OK, len(names))
}

func TestEachAttachesToATaskItsOwnItem(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("attached")
	for _, name := range []string{"style.md", "app/a.txt", "app/b.txt", "notes/a.txt.md", "notes/b.txt.md"} {
		c.Write(name, "text of "+name)
	}
	script := model.Script(kit.Reply{Text: "done", Repeat: true})
	s := c.Snapshot(0, "--dir", "app", "--each", "*.txt", "--file", "{}", "--file", "notes/{}.md", "--file", "style.md",
		"--prompt", script.Prompt, "--max-parallel", "1", "--wait")
	for i, item := range titlesOf(s) {
		sent := script.Requests()[i].Last("user")
		assert.Contains(t, sent, `"`+item+`"`, "text of app/"+item, "text of notes/"+item+".md", "text of style.md")
		assert.Equal(t, "files for "+item, strings.Count(sent, "text of "), 3)
	}
	c.Write("app/b.txt", "edited since")
	c.Run(0, "send", s.Tasks[1].TaskID, script.Prompt, "--file", "{}", "--wait")
	assert.Contains(t, script.Requests()[2].Last("user"), "edited since")
}

func TestAnEachThatCannotWorkStartsNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	c := withFiles(private(t), "src/a.ts", "src/it's.ts")
	var tooMany strings.Builder
	for i := range 1001 {
		fmt.Fprintln(&tooMany, i)
	}
	for _, example := range []struct {
		stdin string
		args  []string
		want  string
	}{
		{args: []string{"*.go"}, want: `nothing matches "*.go" in ` + c.Dir},
		{args: []string{"src/a.ts", "src/b.ts"}, want: `nothing matches "src/b.ts"`},
		{args: []string{"src/*.ts", "--dir", t.TempDir()}, want: "nothing matches"},
		{args: []string{"src"}, want: "only folders"},
		{args: []string{"src/{a"}, want: "no valid glob"},
		{args: []string{""}, want: "--each"},
		{args: []string{"-"}, stdin: "\r\n \n", want: "has no lines"},
		{args: []string{"-"}, stdin: "a\x00b\x00", want: "UTF-8"},
		{args: []string{"-"}, stdin: "a\x00.\x00t\x00s\x00\n\x00", want: "standard input is not UTF-8"},
		{args: []string{"src/*", "--file", "{}.png"}, want: `cannot attach "src/a.ts.png"`},
		{args: []string{"-"}, stdin: tooMany.String(), want: "1001 tasks are more than the 1000"},
		{args: []string{"-"}, stdin: strings.Repeat("x", 4097), want: "more than 4096 bytes"},
		{args: []string{"src/*", "--prompt", "no place for it"}, want: "needs {} in the prompt"},
		{args: []string{"src/*", "--check", "sh -c 'cat {}'"}, want: `no quoting keeps the item "src/it's.ts" text`},
		{args: []string{"src/*", "--session", "ses_1"}, want: "--session"},
	} {
		out := c.WithStdin(example.stdin).Run(2, append([]string{"--prompt", promptForEach(), "--each"}, example.args...)...)
		assert.Contains(t, out.Stderr, example.want)
	}
	assert.Contains(t, c.WithEnv("DE_RUN_LANG=zh").Run(2, "--prompt", "{}", "--each", "*.go").Stderr, "没有启动任何任务")
	assert.Equal(t, "tasks", harness.RunJSON[api.Listing](c, 0, "list").Summary, api.ListSummary{})
}

func TestItemsStayTextInChecksAndSetups(t *testing.T) {
	t.Parallel()
	names := []string{"$(touch made) `touch made`.txt", "--version.txt", `a b; "c" 'd' \.txt`}
	c := withFiles(shared(t).InNewRepo("README", "x\n"), names...)
	s := c.Snapshot(0, "--each", "*.txt", "--prompt", promptForEach(), "--worktree", "--wait",
		"--setup", `cp {} "{}.bak"`, "--check", `cmp '{}'.bak {}`, "--check", `test -f "./$DE_RUN_ITEM" && test ! -e made`)
	assert.Equal(t, "titles", titlesOf(s), names)
	for _, task := range s.Tasks {
		assert.Equal(t, "the setup's copy", c.Read(filepath.Join(*task.Worktree, task.Title+".bak")), "x\n")
	}
}

func TestAnAbsoluteItemIsCheckedInTheCopyAndARetryFillsItsCheckToo(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewRepo("a b.txt", "good\n")
	script := model.Script(kit.Write("a b.txt", "bad\n"), kit.Say("done"))
	task := c.WithStdin(c.Path("a b.txt")).Task(1, "--each", "-", "--prompt", script.Prompt+" {}", "--worktree", "--check", "grep good {}", "--rounds", "1", "--wait")
	harness.FailedWith(t, task, api.KindCheck)
	task = c.Task(0, "retry", task.TaskID, "--check", "grep bad {}", "--wait")
	assert.Equal(t, "check", task.Check.Command, "grep bad 'a b.txt'")
}

func TestTheNameOfAnEachMeansAllOfItsTasks(t *testing.T) {
	t.Parallel()
	const folder = "a/very/long/path/that/all/the/files/share/"
	c := withFiles(shared(t).InNewDir("named"), folder+"one.md", folder+"two.md")
	summary := model.Script(kit.Say("both read"))
	file := fmt.Sprintf(`[{"name": "sum", "after": "read", "prompt": %q}, {"name": "read", "each": "**/*.md", "prompt": %q}]`,
		summary.Prompt, kit.InlinePrompt(kit.Say("read {}")))
	c.WithStdin(file).Run(0, "--tasks", "-", "--wait")
	assert.Contains(t, summary.Requests()[0].Last("user"), "read "+folder+"one.md", "read "+folder+"two.md")
	assert.Equal(t, "titles", titlesOf(c.Snapshot(0, "wait", "read")), []string{folder + "one.md", folder + "two.md"})
	assert.Contains(t, c.Run(0, "list", "--dir", ".").Stdout, "share/one.md", "share/two.md")
	assert.Contains(t, c.Run(2, "send", "read", "more").Stderr, "2 tasks")
}
