package opencode

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"de-run/internal/proc"
)

// The engine does not say which process runs a shell call, and all its rounds' commands are its children alike.
// So a stop lists the jobs that are young enough to be its own, tells them apart by their command lines,
// and settles the rest by counting: an abort ends the shells of its own round, and of no other.

// suspects are the jobs that may be a stopping round's.
type suspects struct {
	jobs []proc.Job
	// from and to span the listings.
	from, to time.Time
}

// listJobs adds the jobs that have begun since a time.
func (s *suspects) listJobs(engine *proc.Child, since time.Time) error {
	if s.from.IsZero() {
		s.from = time.Now()
	}
	jobs, err := engine.Jobs(since)
	for _, job := range jobs {
		if !slices.ContainsFunc(s.jobs, func(known proc.Job) bool { return known.ID == job.ID }) {
			s.jobs = append(s.jobs, job)
		}
	}
	s.to = time.Now()
	return err
}

// narrowTo lists the jobs again, and keeps those that are young enough to run one of the commands.
func (s *suspects) narrowTo(engine *proc.Child, commands []*item) error {
	oldest := slices.MinFunc(commands, func(a, b *item) int { return a.notBefore.Compare(b.notBefore) })
	s.jobs = slices.DeleteFunc(s.jobs, func(job proc.Job) bool { return !job.BeganAfter(oldest.notBefore) })
	return s.listJobs(engine, oldest.notBefore)
}

// sortOut finds the jobs that surely run one of own, and those of which nothing is sure. The rest are the neighbours'.
func sortOut(jobs []proc.Job, own, neighbours []string) (ours, unknown []proc.Job) {
	var theirs []proc.Job
	for _, job := range jobs {
		fitsOwn := mayRunAny(job.Argv, own)
		fitsNeighbour := mayRunAny(job.Argv, neighbours)
		switch {
		case fitsOwn == fitsNeighbour:
			unknown = append(unknown, job)
		case fitsOwn:
			ours = append(ours, job)
		default:
			theirs = append(theirs, job)
		}
	}
	// A command has one job. With more, some have only come to look like it.
	if len(theirs) > len(neighbours) {
		unknown = append(unknown, theirs...)
	}
	if len(ours) > len(own) {
		// A shell that was given the whole command is surer than a program that the command only names.
		isShell := func(job proc.Job) bool { return len(job.Argv) > 1 && slices.Contains(own, job.Argv[len(job.Argv)-1]) }
		isNoShell := func(job proc.Job) bool { return !isShell(job) }
		shells := slices.DeleteFunc(slices.Clone(ours), isNoShell)
		if len(shells) > len(own) {
			return nil, append(unknown, ours...)
		}
		return shells, append(unknown, slices.DeleteFunc(ours, isShell)...)
	}
	// A command that began while the abort was on its way has lost its shell by the time it is listed.
	isLeftOfOurs := func(job proc.Job) bool {
		return slices.ContainsFunc(job.Survivors, func(argv []string) bool { return mayRunAny(argv, own) && !mayRunAny(argv, neighbours) })
	}
	var leftovers []proc.Job
	for _, job := range unknown {
		if isLeftOfOurs(job) {
			leftovers = append(leftovers, job)
		}
	}
	if len(ours)+len(leftovers) > len(own) {
		// Only these are counted, or the end of one of the engine's helpers would pass for the end of ours.
		return ours, leftovers
	}
	return append(ours, leftovers...), slices.DeleteFunc(unknown, isLeftOfOurs)
}

func mayRunAny(argv, commands []string) bool {
	return slices.ContainsFunc(commands, func(command string) bool { return mayRun(argv, command) })
}

// mayRun reports whether a command line is that of a command's shell, or of a program of the command that took the shell's place.
func mayRun(argv []string, command string) bool {
	if len(argv) == 0 {
		return false
	}
	if argv[len(argv)-1] == command {
		return true
	}
	words := spacedWords(command)
	isScript := len(argv) > 1 && strings.Contains(argv[1], "/") // its interpreter stands before it
	return strings.Contains(words, spacedWords(strings.Join(argv, " "))) ||
		(isScript && strings.Contains(words, spacedWords(strings.Join(argv[1:], " "))))
}

// spacedWords is a text without the shell's marks, and with one space around each word.
func spacedWords(text string) string {
	isMark := func(char rune) bool { return strings.ContainsRune(" \t\r\n\"'\\;&|()", char) }
	return " " + strings.Join(strings.FieldsFunc(text, isMark), " ") + " "
}

// unknownJobs is what has become of the jobs that may or may not be a round's.
type unknownJobs struct {
	// missing counts the round's aborted commands that have no known job.
	missing int
	// running and ended count all of the jobs.
	running, ended int
	// leaderless are the running ones whose leader has ended, and remains those of them whose leader ended during the stop.
	leaderless, remains []proc.Job
	// neighboursExited and neighboursAborted count the other rounds' calls that have ended meanwhile.
	neighboursExited, neighboursAborted int
}

// oursHaveEnded reports whether more jobs have ended than the neighbours account for, and the neighbours can account for the remains.
func (u unknownJobs) oursHaveEnded() bool {
	neighboursEnded := u.neighboursExited + u.neighboursAborted
	return u.ended-neighboursEnded >= u.missing && len(u.remains) <= neighboursEnded
}

// needNoMoreWait distrusts the count while a job with no leader runs. The engine's own helpers end
// too, and are no neighbour's call, so one of them can pass for a command that is still to be killed.
func (u unknownJobs) needNoMoreWait(countIsSure bool) bool {
	return u.running == 0 || (countIsSure && u.oursHaveEnded() && len(u.leaderless) == 0)
}

// remainsWereAborted reports whether every shell that is gone was aborted. It holds only once the engine has had time to kill the round's own.
func (u unknownJobs) remainsWereAborted() bool {
	noNeighbourEnded := u.neighboursExited+u.neighboursAborted == 0
	if noNeighbourEnded && len(u.remains) <= u.missing {
		return true // whatever else has ended was a helper of the engine's
	}
	shellsGone := u.ended + len(u.remains)
	return shellsGone <= u.missing || (u.neighboursExited == 0 && shellsGone <= u.missing+u.neighboursAborted)
}

func lookAtUnknown(jobs []proc.Job, missing int, neighbours []shellCall) unknownJobs {
	u := unknownJobs{missing: missing}
	if missing <= 0 {
		return u
	}
	for _, job := range jobs {
		if !job.Runs() {
			u.ended++
			continue
		}
		u.running++
		if job.LeaderRuns() {
			continue
		}
		u.leaderless = append(u.leaderless, job)
		if job.HadLeader() {
			u.remains = append(u.remains, job)
		}
	}
	for _, call := range neighbours {
		switch {
		case call.exited:
			u.neighboursExited++
		case !call.endedAt.IsZero():
			u.neighboursAborted++
		}
	}
	return u
}

// awaitCommandsEnd waits until nothing of the aborted commands runs. It kills only what cannot be a neighbour's.
func (r *round) awaitCommandsEnd(aborted []*item, s suspects) error {
	if err := s.narrowTo(r.server.child, aborted); err != nil {
		return err
	}
	neighbours := func() []shellCall {
		return r.server.stream.shellCalls.ofOthers(r.session.inbox, s.from, s.to.Add(r.timing.EventLag))
	}
	var ownCommands, neighbourCommands []string
	for _, it := range aborted {
		ownCommands = append(ownCommands, it.command)
	}
	for _, call := range neighbours() {
		neighbourCommands = append(neighbourCommands, call.command)
	}
	ours, unsure := sortOut(s.jobs, ownCommands, neighbourCommands)
	missing := len(aborted) - len(ours)
	for _, job := range ours {
		job.TerminateOtherGroups()
	}

	var waited time.Duration
	lastLook := time.Now()
	lastEnd, endedBefore := lastLook, 0
	for {
		ours = slices.DeleteFunc(ours, func(job proc.Job) bool { return !job.Runs() })
		unknown := lookAtUnknown(unsure, missing, neighbours())
		if unknown.ended != endedBefore {
			lastEnd, endedBefore = time.Now(), unknown.ended
		}
		// A neighbour's process ends a moment before the engine tells of it.
		countIsSure := time.Since(lastEnd) > r.timing.EventLag
		if len(ours) == 0 && unknown.needNoMoreWait(countIsSure) {
			return nil
		}
		unknownAreSettled := unknown.running == 0 || (countIsSure && unknown.oursHaveEnded())
		// A long gap, as when the machine slept, must not skip the kills below and go straight to giving up.
		waited += min(time.Since(lastLook), r.timing.EventLag)
		lastLook = time.Now()
		if waited > r.timing.CommandEnd {
			// By now the engine has killed the round's shells, so one that still runs is a neighbour's.
			if !unknownAreSettled {
				ours = append(ours, unknown.leaderless...)
			}
			return stillRunning(ours)
		}
		// The engine forgets a command once its shell is gone, though a process of it ignored SIGTERM.
		if waited > r.timing.TermGrace {
			killAll(ours)
		}
		if waited > r.timing.TermGrace+r.timing.EventLag && !unknownAreSettled && unknown.remainsWereAborted() {
			killAll(unknown.remains)
		}
		time.Sleep(r.timing.StopPoll)
	}
}

func killAll(jobs []proc.Job) {
	for _, job := range jobs {
		job.Kill()
	}
}

func stillRunning(jobs []proc.Job) error {
	if len(jobs) == 0 {
		return nil
	}
	return fmt.Errorf("a process of session %d is still running", jobs[0].ID)
}
