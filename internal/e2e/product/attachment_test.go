package product

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func storedAttachments(c harness.Caller) []string {
	paths, err := filepath.Glob(filepath.Join(c.Home.State(), "runs", "*", "attached-*"))
	assert.NoError(c.T, err)
	return paths
}

func TestTextReachesTheModelHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("saved")
	inUTF16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		assert.NoError(t, err)
		return encoded
	}
	const oddName = "a \"b\" $(touch made) {}\n<x>.txt"
	c.Write("bom.txt", "\ufeffwith a mark")
	c.Write("little.txt", inUTF16(unicode.LittleEndian, "小端 😀\r\nline"))
	c.Write("big", inUTF16(unicode.BigEndian, "大端"))
	c.Write("empty.txt", "")
	c.Write(oddName, "GIF89a is a format")
	script := model.Script(kit.Say("read"))
	task := c.RunToEnd(api.OK, script, "--file", "bom.txt", "--file", "little.txt", "--file", "big", "--file", "empty.txt", "--file", oddName, "--file", "./big")
	sent := script.Requests()[0].Last("user")
	assert.Contains(t, sent, ">\nwith a mark\n</", ">\n小端 😀\r\nline\n</", `"empty.txt"`, `"a \"b\" $(touch made) {}\n<x>.txt"`, "GIF89a is a format")
	assert.Equal(t, "copies of a file that was named twice", strings.Count(sent, "大端"), 1)
	assert.Equal(t, "a name was run", c.Exists("made"), false)
	assert.Contains(t, c.Run(0, "log", task.TaskID).Stdout, "[attached: bom.txt, little.txt, big, ")
}

func TestAFileThatCannotGoStartsNothing(t *testing.T) {
	t.Parallel()
	c := private(t)
	ended := c.RunToEnd(api.OK, model.Script(kit.Say("done")))
	picture, _ := kit.Picture(8)
	assert.NoError(t, syscall.Mkfifo(c.Path("pipe"), 0o600))
	assert.NoError(t, os.Truncate(c.Write("huge.txt", ""), 1<<36))
	c.Write("most.txt", strings.Repeat("a", 20<<20-2))
	c.Write("two.txt", "22")
	c.Write("three.txt", "333")
	c.Write("gbk.txt", "\xd6\xd0\xce\xc4")
	c.Write("paper.pdf", "%PDF-1.4\n")
	c.Write("program", "\x7fELF\x00")
	c.Write("half.png", picture[:len(picture)/2])
	c.Write("empty.png", "")
	for files, why := range map[string]string{
		"absent": "no such file", ".": "a directory", "pipe": "a pipe", "/dev/zero": "a device",
		"huge.txt": "over 20 MiB", "most.txt three.txt": "over 20 MiB",
		"gbk.txt": "neither text", "paper.pdf": "neither text", "program": "neither text", "half.png": "cut short", "empty.png": "is empty",
	} {
		var flags []string
		for file := range strings.FieldsSeq(files) {
			flags = append(flags, "--file", file)
		}
		for _, command := range [][]string{{"--prompt", "p"}, {"send", ended.TaskID, "p"}} {
			assert.Contains(t, c.Run(2, slices.Concat(command, flags)...).Stderr, why, flags[len(flags)-1])
		}
	}
	assert.Contains(t, c.WithStdin(`[{"prompt": "p"}, {"prompt": "p", "file": ""}]`).Run(2, "--tasks", "-").Stderr, "2")
	assert.Contains(t, c.Run(2, "send", ended.TaskID, "--sync", "--file", "two.txt").Stderr, "goes with a text")
	rows := harness.RunJSON[api.Listing](c, 0, "list").Recent
	assert.Equal(t, "tasks, rounds and stored files", []int{len(rows), rows[0].Round, len(storedAttachments(c))}, []int{1, 1, 0})

	// The limit itself is allowed. The setup keeps so much text from being sent.
	c.InNewRepo().RunToEnd(api.Failed, model.Script(), "--worktree", "--setup", "false", "--file", c.Path("most.txt"), "--file", c.Path("two.txt"))
}

func TestARunKeepsOneCopyOfAFileAsItWas(t *testing.T) {
	t.Parallel()
	c := private(t)
	c.Write("spec.md", "the first spec")
	c.Write("own.md", "its own notes")
	stalled, queued := model.Script(kit.Reply{Stall: true}, kit.Say("went on")), model.Script(kit.Say("second"))
	tasks := `[{"prompt": "` + stalled.Prompt + `"}, {"prompt": "` + queued.Prompt + `", "file": "own.md"}]`
	run := c.WithStdin(tasks).Snapshot(0, "--tasks", "-", "--file", "spec.md", "--max-parallel", "1")
	c.Write("spec.md", "rewritten")
	assert.NoError(t, os.Remove(c.Path("own.md")))
	assert.Equal(t, "stored files", len(storedAttachments(c)), 2)

	harness.AwaitCalls(t, stalled, 1)
	engine, guard, supervisor := c.PIDsBehind(run.Tasks[0].TaskID)
	harness.Signal(t, supervisor, os.Kill)
	harness.AwaitExit(t, engine, guard, supervisor)
	c.Run(0, "recover")
	c.AwaitEnd(api.OK, run.Tasks[1].TaskID)
	assert.Contains(t, queued.Requests()[0].Last("user"), "the first spec", "its own notes")

	c.Run(0, "retry", run.Tasks[0].TaskID, "--wait")
	var conversation string
	for _, message := range stalled.Requests()[1].Messages {
		conversation += message.Text
	}
	assert.Equal(t, "copies in the session that went on", strings.Count(conversation, "the first spec"), 1)

	c.Run(0, "clean", "--older-than", "0s")
	assert.Equal(t, "stored files after clean", len(storedAttachments(c)), 0)
}

func TestASendsFilesGoWithItsOwnText(t *testing.T) {
	t.Parallel()
	c := shared(t).InNewDir("send-files")
	gate := make(chan struct{})
	first, followUp := model.Script(kit.Reply{Text: "one", Gate: gate}), model.Script(kit.Say("two"))
	id := c.Start(first, "--file", c.Write("a.txt", "first file"))
	harness.AwaitCalls(t, first, 1)
	c.Receipt(0, "send", id, followUp.Prompt, "--queue", "--file", c.Write("a.txt", "second file"))
	c.Write("a.txt", "third file")
	close(gate)
	c.AwaitEnd(api.OK, id)
	assert.Contains(t, followUp.Requests()[0].Last("user"), "second file")
	assert.Lacks(t, followUp.Requests()[0].Last("user"), "first file", "third file")
}

func TestAModelThatCannotSeeNeverAnswersForAPicture(t *testing.T) {
	t.Parallel()
	c := withShortPauses(t)
	picture, pictureURL := kit.Picture(4)
	c.Write("shot", picture)
	assert.Equal(t, "models that see", strings.Count(c.Run(0, "models").Stdout, "sees pictures"), 1)

	script := model.Script(badGateway, kit.Say("seen"))
	task := c.RunToEnd(api.Failed, script, "--file", "shot", "--model", "mock/alt", "--retries", "0", "--fallback-model", "mock/m", "--fallback-model", "mock/gpt-3.5")
	harness.FailedWith(t, task, api.KindModel)
	assert.Contains(t, string(task.Error), "mock/gpt-3.5 cannot see", "shot")
	for _, other := range []string{"mock/m", "mock/absent"} {
		harness.FailedWith(t, c.Task(1, "retry", task.TaskID, "--model", other, "--wait"), api.KindModel)
	}
	assert.Equal(t, "answer", c.Task(0, "retry", task.TaskID, "--model", "mock/alt", "--wait").Answer, "seen")
	harness.FailedWith(t, c.Task(1, "send", task.TaskID, "look again", "--model", "mock/m", "--wait"), api.KindModel)
	assert.Equal(t, "models called", modelsCalled(script), "alt alt")
	assert.Equal(t, "pictures", script.Requests()[1].Pictures, []string{pictureURL})

	gate := make(chan struct{})
	running := model.Script(kit.Reply{Text: "undisturbed", Gate: gate})
	id := c.Start(running)
	harness.AwaitCalls(t, running, 1)
	assert.Contains(t, c.Receipt(2, "send", id, "look", "--steer", "--file", "shot").Error, "cannot see")
	close(gate)
	assert.Equal(t, "answer after a refused picture", c.AwaitEnd(api.OK, id).Answer, "undisturbed")

	withText := model.Script(badGateway, kit.Say("read"))
	c.RunToEnd(api.OK, withText, "--file", c.Write("a.txt", "words"), "--model", "mock/alt", "--retries", "0", "--fallback-model", "mock/m")
}

func TestALostCopyOfAFileSendsNothing(t *testing.T) {
	t.Parallel()
	c := private(t)
	picture, _ := kit.Picture(4)
	script := model.Script(kit.Say("unseen"))
	task := c.RunToEnd(api.Failed, script, "--file", c.Write("shot.png", picture))
	c.Write(storedAttachments(c)[0], "damaged")
	assert.Contains(t, string(c.Task(1, "retry", task.TaskID, "--model", "mock/alt", "--wait").Error), "gone or damaged")
	assert.Equal(t, "calls", script.Calls(), 0)
}

func TestMCPAttachesFilesAndShowsAStep(t *testing.T) {
	t.Parallel()
	h := overMCP(shared(t).InNewDir("mcp-files"))
	script, next := model.Script(kit.Bash("head -c 9000 /dev/zero | tr '\\0' '\\1'; echo; echo printed"), kit.Say("one")), model.Script(kit.Say("two"))
	id := h.callTool(false, "start", toolArgs{
		"defaults": toolArgs{"file": []string{h.Write("all.txt", "for every task")}},
		"tasks":    []toolArgs{{"prompt": script.Prompt, "file": []string{h.Write("own.txt", "for this task")}}},
	}).Tasks[0].TaskID
	h.await(false, id)
	assert.Contains(t, script.Requests()[0].Last("user"), "for every task", "for this task")
	h.callTool(false, "send", toolArgs{"id": id, "prompt": next.Prompt, "file": []string{h.Write("later.txt", "for the send")}})
	h.await(false, id)
	assert.Contains(t, next.Requests()[0].Last("user"), "for the send")
	assert.Contains(t, h.callTool(false, "status", toolArgs{"ids": []string{id}, "step": 2}).shown, "\nprinted\n")
	assert.Contains(t, h.callTool(true, "status", toolArgs{"step": 2}).shown, "exactly one")
}
