package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/ipc"
	"de-run/internal/testkit"
	"de-run/internal/timing"
)

// user is a scratch home and a git project in it.
type user struct {
	*testkit.Home
	binary, project string
}

func (b *bench) newUser(env ...string) *user { return b.newUserOf(engine, env...) }

func (b *bench) newUserOf(e testkit.Engine, env ...string) *user {
	u := &user{binary: b.binary, Home: must(testkit.NewHome(must(os.MkdirTemp(b.scratch, "home")), e, b.model.URL()))}
	u.RunAsForUsers()
	u.Env = append(u.Env, env...)
	u.project = u.newProject()
	b.cleanUps = append(b.cleanUps, func() { u.deRun("shutdown", "--force") })
	return u
}

func (u *user) newProject() string {
	dir := must(os.MkdirTemp(u.Dir, "project"))
	for i := range 50 {
		check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".txt")), fmt.Appendln(nil, dir, i), 0o600))
	}
	u.run("sh", "-c", `cd "$0" && git init -q && git add . && git -c user.name=b -c user.email= commit -qm first`, dir)
	return dir
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = u.Env
	cmd.Dir = u.project
	return cmd
}

func (u *user) run(program string, args ...string) string {
	out, err := u.command(program, args...).CombinedOutput()
	if err != nil {
		log.Panicf("%s %.200q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (u *user) deRun(args ...string) string { return u.run(u.binary, args...) }

var runID = regexp.MustCompile(`run_[0-9a-f]{12}`)

// start returns the run's ID.
func (u *user) start(args ...string) string { return runID.FindString(u.deRun(args...)) }

func wantAnswer(out string) {
	if !strings.Contains(out, answer) {
		log.Panicf("no answer in: %s", out)
	}
}

func (u *user) health() *api.Health {
	client := ipc.Client{Home: home.Dir(u.State()), Timing: timing.Default().IPC}
	if !ipc.Alive(client.Home) {
		log.Panic("the supervisor has gone")
	}
	return must(client.Call(context.Background(), api.Request{Health: &struct{}{}})).Health
}

func (u *user) supervisor() *process.Process { return must(process.NewProcess(int32(u.health().PID))) }

// guardsAndEngines finds the supervisor's guards, and the engines under them.
func guardsAndEngines(supervisor *process.Process) (guards, engines []*process.Process) {
	children, _ := supervisor.Children() // one may end meanwhile
	for _, child := range children {
		if line, _ := child.Cmdline(); strings.HasSuffix(line, "__guard") {
			own, _ := child.Children()
			guards = append(guards, child)
			engines = append(engines, own...)
		}
	}
	return guards, engines
}

// cpu is in seconds. It comes from the scheduler's count of nanoseconds, since a tick is as large as what is measured.
func cpu(processes ...*process.Process) (seconds float64) {
	for _, p := range processes {
		for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Pid))) {
			var nanoseconds float64
			must(fmt.Sscan(string(must(os.ReadFile(thread))), &nanoseconds))
			seconds += nanoseconds / 1e9
		}
	}
	return seconds
}

// megabytes sums a line of /proc/PID/status: VmRSS for resident memory now, VmHWM for its peak.
func megabytes(field string, processes ...*process.Process) (sum float64) {
	for _, p := range processes {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid)) // one that has ended holds nothing
		_, rest, _ := strings.Cut(string(status), field+":")
		var kilobytes float64
		_, _ = fmt.Sscan(rest, &kilobytes)
		sum += kilobytes * 1024 / 1e6
	}
	return sum
}

func (u *user) diskMegabytes() (sum float64) {
	check(filepath.WalkDir(u.State(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			sum += float64(must(entry.Info()).Size()) / 1e6
		}
		return err
	}))
	return sum
}
