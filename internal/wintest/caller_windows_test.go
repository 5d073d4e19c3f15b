package wintest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/windows"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

// caller is a user with a home and a project of their own.
type caller struct {
	*testing.T
	root, dir string
	home      home.Dir
	env       api.Env
}

func newCaller(t *testing.T) *caller {
	root, err := os.MkdirTemp("", "user")
	assert.NoError(t, err)
	root, err = filepath.EvalSymlinks(root) // the temporary folder may have a short name
	assert.NoError(t, err)
	c := &caller{T: t, root: root, dir: filepath.Join(root, "My 项目"), home: home.Dir(filepath.Join(root, ".local", "share", "de-run"))}
	// The names are not in the case in which de-run spells them.
	c.env = api.Env{"UserProfile=" + root, "AppData=" + appData, "Path=" + filepath.Join(os.Getenv("SystemRoot"), "System32"),
		"SystemRoot=" + os.Getenv("SystemRoot"), "de_run_lang=en", "DEVECO_CONFIG_CONTENT=" + testkit.Config(model.URL())}
	assert.NoError(t, os.Mkdir(c.dir, 0o700))
	t.Cleanup(func() {
		c.run(0, "shutdown", "--force")
		if log, _ := os.ReadFile(c.home.Log()); len(log) > 0 {
			t.Errorf("the supervisor's log:\n%s", log)
		}
		assert.NoError(t, remove(root))
	})
	return c
}

// metInTime reports whether the condition is met within a minute.
func metInTime(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (c *caller) eventually(what string, done func() bool) {
	c.Helper()
	if !metInTime(done) {
		c.Fatal("gave up waiting for ", what)
	}
}

func (c *caller) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = c.dir
	cmd.Env = c.env
	// A supervisor that kept the caller's pipes open would fail the command after this long.
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// run returns what de-run printed, which must exit with the code.
func (c *caller) run(code int, args ...string) string {
	c.Helper()
	cmd := c.command(binary, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != code || code == 0 && err != nil {
		c.Fatalf("de-run %q: %v, want exit %d\n%s%s", args, err, code, out, &stderr)
	}
	return string(out)
}

func decode[T any](c *caller, code int, args ...string) (value T) {
	c.Helper()
	assert.NoError(c.T, json.Unmarshal([]byte(c.run(code, append(args, "--json")...)), &value))
	return value
}

func (c *caller) task(code int, args ...string) api.Task {
	c.Helper()
	return decode[api.Snapshot](c, code, args...).Tasks[0]
}

func (c *caller) wantResult(task api.Task, status api.Status, answer string) {
	c.Helper()
	if task.Status != status || task.Answer != answer {
		c.Fatalf("%s with %q, want %s with %q; error %s", task.Status, task.Answer, status, answer, task.Error)
	}
}

// says is a prompt that the model answers with the text.
func says(text string) string { return testkit.InlinePrompt(testkit.Say(text)) }

// role is a command line that has the test binary play a role.
func role(words string) string { return `"` + self + `" role ` + words }

// openProcess is a process with a handle open, so that its ID stays its own.
type openProcess struct {
	pid    int
	handle windows.Handle
}

func (c *caller) open(pid int) openProcess {
	c.Helper()
	h, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, uint32(pid))
	assert.NoError(c.T, err)
	c.Cleanup(func() { _ = windows.CloseHandle(h) })
	return openProcess{pid: pid, handle: h}
}

func (p openProcess) runs() bool {
	state, _ := windows.WaitForSingleObject(p.handle, 0)
	return state != windows.WAIT_OBJECT_0
}

func (p openProcess) kill() { _ = windows.TerminateProcess(p.handle, 1) } // it may have ended

// awaitSleeper waits for the process that writes its ID to a file in the project.
func (c *caller) awaitSleeper(name string) openProcess {
	c.Helper()
	var pid int
	c.eventually(name, func() bool {
		content, _ := os.ReadFile(filepath.Join(c.dir, name))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(content)))
		return pid != 0
	})
	p := c.open(pid)
	c.Cleanup(p.kill)
	return p
}

func (c *caller) awaitExit(processes ...openProcess) {
	c.Helper()
	c.eventually(fmt.Sprint("the end of ", processes), func() bool { return !slices.ContainsFunc(processes, openProcess.runs) })
}

// processChain is the processes behind a running tool.
type processChain struct{ tool, engine, node, batch, guard, supervisor openProcess }

func (p processChain) all() []openProcess {
	return []openProcess{p.tool, p.engine, p.node, p.batch, p.guard, p.supervisor}
}

// startBusyTask starts a task named "busy" that stays in a tool.
func (c *caller) startBusyTask() processChain {
	c.Helper()
	c.run(0, c.busyArgs()...)
	return c.findChain()
}

func (c *caller) busyArgs() []string {
	return []string{"start", "--name", "busy", "--prompt", model.Script(testkit.Bash(role("sleep tool.pid"))).Prompt}
}

func (c *caller) findChain() processChain {
	c.Helper()
	p := processChain{tool: c.awaitSleeper("tool.pid")}
	child := p.tool
	for _, link := range []*openProcess{&p.engine, &p.node, &p.batch, &p.guard, &p.supervisor} {
		parent, err := (&process.Process{Pid: int32(child.pid)}).Ppid()
		assert.NoError(c.T, err)
		*link = c.open(int(parent))
		child = *link
	}
	if pid := c.health().PID; pid != p.supervisor.pid {
		c.Fatalf("the supervisor is %d, but the tool's ancestors are %v", pid, p)
	}
	return p
}

func (c *caller) health() *api.Health {
	c.Helper()
	// Without one, the call would start this binary as the supervisor.
	if !ipc.Alive(c.home) {
		c.Fatal("there is no supervisor")
	}
	resp, err := ipc.Client{Home: c.home, Timing: timing.Default().IPC}.Call(c.Context(), api.Request{Health: &struct{}{}})
	assert.NoError(c.T, err)
	return resp.Health
}
