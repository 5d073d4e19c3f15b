package wintest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/windows"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/testkit/assert"
)

func TestStartWaitSendAndCancel(t *testing.T) {
	c := newCaller(t)
	const text = `你好 "世界" %PATH% & ^ 🙂`
	c.run(0, "start", "--name", "问候", "--prompt", says(text))
	first := c.task(0, "wait", "问候")
	c.wantResult(first, api.OK, text)
	if first.Engine != "deveco" {
		t.Errorf("the engine is %q, not the one in npm's folder", first.Engine)
	}
	c.wantResult(c.task(0, "send", "问候", "--wait", "--prompt", says("再见")), api.OK, "再见")
	if raw := c.run(0, "result", "问候", "--raw"); strings.TrimSpace(raw) != "再见" {
		t.Errorf("a pipe got %q, want UTF-8", raw)
	}

	p := c.startBusyTask()
	if receipt := decode[api.Receipt](c, 0, "cancel", "busy"); receipt.Status != api.Cancelled || p.tool.runs() {
		t.Errorf("the receipt is %+v; the tool runs: %v", receipt, p.tool.runs())
	}
	c.run(0, "shutdown")
	c.awaitExit(p.all()...)
}

func TestCallersAtOnceShareOneSupervisor(t *testing.T) {
	c := newCaller(t)
	var callers errgroup.Group
	for i := range 4 {
		callers.Go(func() error {
			answer := fmt.Sprint("answer ", i)
			if out, err := c.command(binary, "--wait", "--prompt", says(answer)).CombinedOutput(); err != nil || !strings.Contains(string(out), answer) {
				return fmt.Errorf("%s: %w\n%s", answer, err, out)
			}
			return nil
		})
	}
	assert.NoError(t, callers.Wait())
	if engines, _ := os.ReadDir(c.home.Engines()); len(engines) != 1 {
		t.Errorf("%d engines were started, want 1", len(engines))
	}
}

func TestEverySpellingOfADirectoryIsOneProject(t *testing.T) {
	c := newCaller(t)
	drive := c.dir[:2]
	rest := c.dir[2:]
	for i, dir := range []string{strings.ToLower(c.dir), strings.ToUpper(filepath.ToSlash(c.dir)) + "/", rest, drive + ".", `..\MY 项目`} {
		task := c.task(0, "start", "--wait", "--dir", dir, "--prompt", says("done"))
		if task.Dir != c.dir || task.Project != c.dir {
			t.Errorf("%s became %s in %s, want %s", dir, task.Dir, task.Project, c.dir)
		}
		if listed := decode[api.Listing](c, 0, "list", "--dir", dir).Recent; len(listed) != i+1 {
			t.Errorf("%s lists %d tasks, want %d", dir, len(listed), i+1)
		}
	}
}

func TestABatchFileGetsItsArgumentsAsData(t *testing.T) {
	c := newCaller(t)
	path := filepath.Join(c.dir, "a & b (x86).CMD")
	assert.NoError(t, os.WriteFile(path, []byte("@\"%SELF%\" role echo %*\r\n"), 0o600))
	env := c.env.With("SELF", self)
	args := []string{"two words", "a&b", "c|d>e", "(f)", "^", "中文", `C:\dir\`, "", "!OS!"}
	// Wine's cmd.exe expands the result of an expansion again.
	if windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() != nil {
		args = append(args, "100%", "%SystemRoot%")
	}
	out, err := proc.Command(t.Context(), env, append([]string{path}, args...)...).CombinedOutput()
	if want := fmt.Sprintf("%q\n", args); err != nil || string(out) != want {
		t.Errorf("it got %s, want %s: %v", out, want, err)
	}
	if cmd := proc.Command(t.Context(), env, path, `a"b`); cmd.Run() == nil || cmd.Process != nil {
		t.Error("a quote, which would end the quoting, was passed on")
	}
}

func TestCheck(t *testing.T) {
	c := newCaller(t)
	check := func(code int, command string) api.Task {
		t.Helper()
		return c.task(code, "start", "--wait", "--rounds", "1", "--prompt", says("done"), "--check", command)
	}
	assert.NoError(t, os.WriteFile(filepath.Join(c.dir, "build.bat"), []byte("@exit /b 7\r\n"), 0o600))
	if got := check(1, `.\build.bat`); got.Status != api.Failed || api.Value(got.ErrorKind) != api.KindCheck || got.Check.ExitCode != 7 {
		t.Errorf("a failing script gave %s and %+v", got.Status, got.Check)
	}

	want := `["a b" "通过" "1"]` + "\n编译失败"
	if windows.GetACP() != 936 {
		want, _, _ = strings.Cut(want, "\n") // only a Chinese Windows can read the second line
	}
	if got := check(0, role(`echo "a b" 通过 %DE_RUN_DEPTH%`)+" && "+role("gbk")); !strings.HasPrefix(got.Check.Output, want) {
		t.Errorf("the output is %q, want %q", got.Check.Output, want)
	}

	check(0, role("orphan daemon.pid"))
	daemon := c.awaitSleeper("daemon.pid")

	c.run(0, "start", "--name", "slow", "--prompt", says("done"), "--check", role("orphan orphan.pid")+" && "+role("sleep check.pid"))
	started := []openProcess{c.awaitSleeper("orphan.pid"), c.awaitSleeper("check.pid")}
	c.run(0, "cancel", "slow")
	if slices.ContainsFunc(started, openProcess.runs) {
		t.Error("cancel returned while a process of the check still ran")
	}
	if !daemon.runs() {
		t.Error("the daemon of a check that had passed was ended")
	}

	if refusal := decode[api.Failure](c, 2, "start", "--prompt", says("done"), "--check", "echo ok\nexit 1"); !strings.Contains(refusal.Error, "one line") {
		t.Errorf("a check of two lines gave %+v", refusal)
	}
}

func TestAConsoleShowsChineseAndTakesEscapeCodes(t *testing.T) {
	c := newCaller(t)
	c.env = c.env.With("DE_RUN_LANG", "zh")
	cmd := c.command(self, "role", "console", binary, "--wait", "--prompt", says("编译通过"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	out, err := cmd.Output()
	assert.NoError(t, err)
	if !strings.HasPrefix(string(out), "true ") || !strings.Contains(string(out), "编译通过") {
		t.Errorf("escape codes and the screen: %s", out)
	}
}
