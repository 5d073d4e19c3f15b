package acp

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
)

// All rounds' commands are one agent's descendants alike. So a stop gathers them into jobs, and gives each job to the calls
// that can have started it: by time, then by command line, then by directory. It ends a job only if every such call
// was aborted. A job that may be a neighbour's is settled by counting, since a command has one job.

// job is the processes of one command, or of one helper of the agent's.
type job struct {
	// first is the process by which the job was found. isLeader means that the agent itself started it.
	first    proc.Offspring
	isLeader bool
	// running are its processes at the last look, and argvs the command lines that they have had.
	running []proc.Offspring
	argvs   [][]string
}

func (j *job) hasLeader() bool {
	return j.isLeader && slices.ContainsFunc(j.running, j.first.Is)
}

func (s span) holds(p proc.Offspring) bool {
	return p.StartedSince(s.from) && (s.to.IsZero() || p.StartedAt.Before(s.to))
}

// fit is how well a job's command lines agree with a command.
type fit int

const (
	noFit fit = iota
	// partFit is that of a program which the command names, and wholeFit that of a shell which was given all of it.
	partFit
	wholeFit
)

func fitOf(argvs [][]string, command string) (best fit) {
	if command == "" {
		return noFit
	}
	words := spacedWords(command)
	for _, argv := range argvs {
		if len(argv) == 0 {
			continue
		}
		line := spacedWords(strings.Join(argv, " "))
		isScript := len(argv) > 1 && strings.Contains(argv[1], "/") // its interpreter stands before it
		switch {
		case len(argv) > 1 && strings.Contains(spacedWords(strings.Join(argv[1:], " ")), words):
			return wholeFit
		case strings.Contains(words, line), isScript && strings.Contains(words, spacedWords(strings.Join(argv[1:], " "))):
			best = partFit
		}
	}
	return best
}

// spacedWords is a text without the shell's marks, and with one space around each word.
func spacedWords(text string) string {
	isMark := func(char rune) bool { return strings.ContainsRune(" \t\r\n\"'\\;&|()", char) }
	return " " + strings.Join(strings.FieldsFunc(text, isMark), " ") + " "
}

// jobList keeps its jobs from one look to the next, the ended ones too.
type jobList struct{ jobs []*job }

// update takes the agent's processes, each after its parent. agent is the first of them.
func (l *jobList) update(agent proc.Offspring, processes []proc.Offspring, calls []entry, openings []span) {
	known := map[int]*job{}
	for _, j := range l.jobs {
		for _, p := range j.running {
			if slices.ContainsFunc(processes, p.Is) {
				known[p.PID] = j
			}
		}
		j.running = nil
	}
	isAgents := map[int]bool{agent.PID: true}
	for _, p := range processes {
		j := known[p.PID]
		if j == nil {
			j = known[p.Parent]
		}
		if j == nil && (p.PID == agent.PID || isAgents[p.Parent] && isPartOfAgent(p, calls, openings)) {
			isAgents[p.PID] = true
			continue
		}
		if j == nil {
			j = l.jobOf(p, agent, isAgents[p.Parent])
		}
		known[p.PID] = j
		j.running = append(j.running, p)
		if !slices.ContainsFunc(j.argvs, func(argv []string) bool { return slices.Equal(argv, p.Argv) }) {
			j.argvs = append(j.argvs, p.Argv)
		}
	}
}

// isPartOfAgent is true for a child of the agent that no call can have started, or that came with a session and looks like no command.
func isPartOfAgent(p proc.Offspring, calls []entry, openings []span) bool {
	cameWithSession := slices.ContainsFunc(openings, func(opening span) bool { return opening.holds(p) })
	return !slices.ContainsFunc(calls, func(c entry) bool {
		return c.holds(p) && (!cameWithSession || p.Session == p.PID || fitOf([][]string{p.Argv}, c.command) != noFit)
	})
}

// jobOf finds a process that has lost its parent among those of its session, or else of its group. Any other begins a job.
func (l *jobList) jobOf(p, agent proc.Offspring, isLeader bool) *job {
	for _, j := range l.jobs {
		sharesSession := p.Session != agent.Session && p.Session == j.first.Session
		sharesGroup := p.Group != agent.Group && p.Group == j.first.Group
		if !isLeader && (sharesSession || sharesGroup) {
			return j
		}
	}
	j := &job{first: p, isLeader: isLeader}
	l.jobs = append(l.jobs, j)
	return j
}

// claim is the calls that can have started a job.
type claim struct {
	job   *job
	calls []*entry
	fit   fit
	// subAgents are the calls that name no command, and so may have started one that looks like another call's.
	subAgents []*entry
}

func claimOf(j *job, calls []entry) claim {
	c := claim{job: j}
	for i := range calls {
		if !calls[i].holds(j.first) {
			continue
		}
		if calls[i].command == "" && !calls[i].isWaiting && !c.isElsewhere(&calls[i]) {
			c.subAgents = append(c.subAgents, &calls[i])
		}
		switch found := fitOf(j.argvs, calls[i].command); {
		case found == noFit && calls[i].isWaiting:
			// Only its own command line shows that a call has begun without its permission.
		case found > c.fit:
			c.fit = found
			c.calls = []*entry{&calls[i]}
		case found == c.fit:
			c.calls = append(c.calls, &calls[i])
		}
	}
	if c.fit == wholeFit {
		c.drop(c.isInsideAnother)
	}
	c.drop(c.isElsewhere)
	return c
}

// isElsewhere is false for a command that changes its directory, which may be anywhere.
func (c *claim) isElsewhere(e *entry) bool {
	return !api.Holds(e.dir, c.job.first.Dir) && !strings.Contains(spacedWords(e.command), " cd ")
}

// admitSubAgents is for the jobs that outnumber the calls which they look like. A call has one shell, so a sub-agent ran the rest.
func admitSubAgents(claims []claim) []claim {
	admitted := slices.Clone(claims)
	for i, c := range claims {
		if c.fit == noFit || !c.job.isLeader || len(c.subAgents) == 0 || countLookalikes(c, claims) <= len(c.calls) {
			continue
		}
		admitted[i].calls = slices.Concat(c.calls, c.subAgents)
		admitted[i].drop(c.isElsewhere)
	}
	return admitted
}

// countLookalikes counts the jobs that fit one of a claim's calls at least as well as its own job does, with that one.
func countLookalikes(c claim, claims []claim) (count int) {
	for _, other := range claims {
		sharesCall := slices.ContainsFunc(other.calls, func(e *entry) bool { return slices.Contains(c.calls, e) })
		if other.job.isLeader && other.fit >= c.fit && sharesCall {
			count++
		}
	}
	return count
}

// isInsideAnother reports whether a call's command is only a part of another call's, which then fits the same shell better.
func (c *claim) isInsideAnother(e *entry) bool {
	words := spacedWords(e.command)
	return slices.ContainsFunc(c.calls, func(other *entry) bool {
		otherWords := spacedWords(other.command)
		return otherWords != words && strings.Contains(otherWords, words)
	})
}

// drop keeps the calls as they are if none would be left.
func (c *claim) drop(isDropped func(*entry) bool) {
	if kept := slices.DeleteFunc(slices.Clone(c.calls), isDropped); len(kept) > 0 {
		c.calls = kept
	}
}

// claimsOn takes from each claim the commands whose job is surely another.
func claimsOn(jobs []*job, calls []entry) (claims []claim) {
	for _, j := range jobs {
		claims = append(claims, claimOf(j, calls))
	}
	claims = admitSubAgents(claims)
	placed := map[*entry]claim{}
	for range claims {
		before := len(placed)
		for _, c := range claims {
			isOfOneCommand := len(c.calls) == 1 && c.calls[0].command != ""
			if isOfOneCommand && c.fit > placed[c.calls[0]].fit {
				placed[c.calls[0]] = c
			}
		}
		for i := range claims {
			c := &claims[i]
			isPlacedElsewhere := func(e *entry) bool { return placed[e].job != nil && placed[e].job != c.job }
			if c.fit == noFit {
				c.calls = slices.DeleteFunc(c.calls, isPlacedElsewhere)
			}
			c.drop(isPlacedElsewhere)
		}
		if len(placed) == before {
			break
		}
	}
	return claims
}

// finding is what still runs of a stopped round.
type finding struct {
	// ours can be no working neighbour's. certain are those of them that look like one of the round's commands.
	ours, certain []proc.Offspring
	// unsettled counts the jobs that may be ours or a neighbour's, beyond those that the neighbours account for.
	unsettled int
	// restsOnCount means that some job which may be ours is taken for a neighbour's.
	restsOnCount bool
}

func (f *finding) add(c claim) {
	f.ours = append(f.ours, c.job.running...)
	if c.fit != noFit {
		f.certain = append(f.certain, c.job.running...)
	}
}

func (f finding) kill() {
	for _, p := range f.ours {
		p.Kill()
	}
}

func find(claims []claim, own *round) (f finding) {
	isOurs := func(e *entry) bool { return e.round == own && e.isAborted }
	isUnaborted := func(e *entry) bool { return !e.isAborted }
	var doubtful, others []claim
	for _, c := range claims {
		switch {
		case len(c.job.running) == 0 || len(c.calls) == 0:
		case !slices.ContainsFunc(c.calls, isOurs):
			others = append(others, c)
		case slices.ContainsFunc(c.calls, isUnaborted):
			doubtful = append(doubtful, c)
		default:
			f.add(c)
		}
	}
	if len(doubtful) > 0 {
		f.settle(doubtful, others)
	}
	return f
}

// settle counts the neighbours' calls that still want a job. An open call accounts for any one, and one that has ended for a daemon.
func (f *finding) settle(doubtful, others []claim) {
	f.restsOnCount = true
	neighbours := map[*entry]bool{}
	for _, c := range doubtful {
		for _, e := range c.calls {
			if !e.isAborted {
				neighbours[e] = true
			}
		}
	}
	var open, ended int
	for e := range neighbours {
		if e.to.IsZero() {
			open++
		} else {
			ended++
		}
	}
	for _, c := range others {
		isOfNeighbours := !slices.ContainsFunc(c.calls, func(e *entry) bool { return !neighbours[e] })
		if isOfNeighbours && c.fit != noFit && c.job.hasLeader() {
			open--
		}
	}
	leaderless := slices.DeleteFunc(slices.Clone(doubtful), func(c claim) bool { return c.job.hasLeader() })
	led := len(doubtful) - len(leaderless)
	spare := max(open-led, 0) + ended
	f.unsettled = max(led-max(open, 0), 0)
	if spare == 0 && f.unsettled == 0 {
		for _, c := range leaderless {
			// Only a count speaks for these, so they are not taken for certain.
			f.ours = append(f.ours, c.job.running...)
		}
		return
	}
	f.unsettled += max(len(leaderless)-spare, 0)
}

// commandWatch follows the processes of a round that is being stopped.
type commandWatch struct {
	round      *round
	list       jobList
	terminated []proc.Offspring
	// idleSince is when the agent was first seen to have ended the turn.
	idleSince time.Time
}

func (w *commandWatch) look() (finding, error) {
	r := w.round
	calls, openings := r.process.ledger.read()
	hasAbortedCall := false
	if r.end != nil && w.idleSince.IsZero() {
		w.idleSince = time.Now()
	}
	for i, e := range calls {
		if e.round == r && e.isAborted {
			hasAbortedCall = true
			if !w.idleSince.IsZero() {
				calls[i].to = w.idleSince.Add(r.timing.EventLag)
			}
		}
	}
	if !hasAbortedCall {
		return finding{}, nil
	}
	processes, err := r.process.child.Offspring()
	if err != nil || len(processes) == 0 || processes[0].PID != r.process.child.PID {
		return finding{}, cmp.Or(err, errEnded)
	}
	w.list.update(processes[0], processes, calls, openings)
	return find(claimsOn(w.list.jobs, calls), r), nil
}

// terminate asks each process to end, once. What is not certain is left until the kill, since a brief helper of the agent's may look the same.
func (w *commandWatch) terminate(certain []proc.Offspring) {
	for _, p := range certain {
		if !slices.ContainsFunc(w.terminated, p.Is) {
			w.terminated = append(w.terminated, p)
			p.Terminate()
		}
	}
}
