//go:build unix

package proc

import (
	"slices"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// HasSessions says whether a process can leave its parent's session.
const HasSessions = true

func sessionOf(pid int) int {
	session, err := unix.Getsid(pid)
	if err != nil {
		return -1
	}
	return session
}

func runsIn(pid, session int) bool { return sessionOf(pid) == session && !isZombie(pid) }

// Jobs lists the jobs that a server may have started since a time.
func (id Identity) Jobs(since time.Time) ([]Job, error) {
	parents, err := readTable()
	if err != nil {
		return nil, err
	}
	var jobs []Job
	for pid, parent := range parents {
		job := Job{ID: sessionOf(pid)}
		switch {
		case job.ID == pid && pid != id.PID && groupOf(parent) == id.PID:
			argv, _ := processOf(pid).CmdlineSlice() // a job with no name is still a job
			job.Argv = append([]string{}, argv...)
		case job.ID <= 0 || job.ID == sessionOf(id.PID) || job.LeaderRuns() || tagOf(pid) != id.Tag:
			continue
		}
		isListed := slices.ContainsFunc(jobs, func(other Job) bool { return other.ID == job.ID })
		job.found = identify(pid)
		if !isListed && job.BeganAfter(since) {
			jobs = append(jobs, job.withSurvivors(parents))
		}
	}
	return jobs, nil
}

// withSurvivors takes the process table that the job was found in.
func (j Job) withSurvivors(parents map[int]int) Job {
	if j.HadLeader() {
		return j
	}
	for pid := range parents {
		if sessionOf(pid) == j.ID {
			argv, _ := processOf(pid).CmdlineSlice() // a process that has ended fits no command
			j.Survivors = append(j.Survivors, argv)
		}
	}
	return j
}

// LeaderRuns reports whether the process that began the job still runs.
func (j Job) LeaderRuns() bool { return runsIn(j.ID, j.ID) }

// Runs reports whether any process of the job may still run.
func (j Job) Runs() bool {
	if j.LeaderRuns() {
		return true
	}
	members, err := j.members()
	return err != nil || len(members) > 0
}

// members goes by session and not by group, since `timeout` and its like make groups of their own.
func (j Job) members() (pids []int, err error) {
	all, err := process.Pids()
	for _, pid := range all {
		if runsIn(int(pid), j.ID) {
			pids = append(pids, int(pid))
		}
	}
	return pids, err
}

// TerminateOtherGroups asks the processes to end that a signal to the leader's group does not reach.
func (j Job) TerminateOtherGroups() {
	members, _ := j.members() // Runs reports a table that cannot be read
	for _, pid := range members {
		if groupOf(pid) != j.ID {
			_ = syscall.Kill(pid, syscall.SIGTERM) // Runs tells whether it worked
		}
	}
}

// Kill ends the job's processes. Runs tells when it has.
func (j Job) Kill() {
	members, _ := j.members()
	for _, pid := range members {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
