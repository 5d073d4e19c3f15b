package supervisor

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/proc"
	"de-run/internal/store"
	"de-run/internal/timing"
)

// processes keeps the stored list of engines and commands true. It is what a
// successor has to go on when the guards died with the supervisor.
type processes struct {
	store  *store.Store
	timing timing.Proc
	// prefix starts every mark of this home.
	prefix string

	mu   sync.Mutex
	live map[string]bool
}

func (p *processes) newMark() string { return api.NewID(p.prefix) }

func (p *processes) set(mark string, live bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live[mark] = live; !live {
		delete(p.live, mark)
	}
}

func (p *processes) isLive(mark string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.live[mark]
}

// add must be followed by wait, even if it fails.
func (p *processes) add(c *proc.Child, taskID string) error {
	p.set(c.Tag, true)
	return p.store.AddProcess(store.Process{Tag: c.Tag, PID: c.PID, Created: c.Created, TaskID: taskID})
}

func (p *processes) wait(c *proc.Child) (int, error) {
	code, err := c.Wait()
	if err == nil {
		_ = p.store.RemoveProcess(c.Tag) // a row that stays only costs a later sweep
	}
	p.set(c.Tag, false)
	return code, err
}

// sweep ends the chosen processes that have no guard of ours, with what their open rounds started.
func (p *processes) sweep(chosen func(store.Process) bool) error {
	stored, err := p.store.Processes()
	stored = slices.DeleteFunc(stored, func(process store.Process) bool { return p.isLive(process.Tag) || !chosen(process) })
	// Each task of a run that is recovered comes here, and must not read all the others.
	if err != nil || len(stored) == 0 {
		return err
	}
	tasks, err := p.store.Unfinished()
	if err != nil {
		return err
	}
	for _, process := range stored {
		since := sweepTime(process, tasks)
		reaped := proc.Reap(proc.Identity{PID: process.PID, Created: process.Created, Tag: process.Tag}, since, p.timing)
		if reaped == nil {
			reaped = p.store.RemoveProcess(process.Tag)
		}
		err = errors.Join(err, reaped)
	}
	return err
}

// sweepTime is the start of the oldest round open on an engine. What is older was left on purpose.
func sweepTime(p store.Process, tasks []store.Record) (since time.Time) {
	if p.TaskID != "" {
		return time.UnixMilli(p.Created)
	}
	for i := range tasks {
		t := &tasks[i].State
		if started := api.Time(t.Round.StartedAt); t.RoundOpen && t.Round.ProcessTag == p.Tag && (since.IsZero() || started.Before(since)) {
			since = started
		}
	}
	return since
}

// leftovers lists what tasks have left running after their engine or command ended.
func (p *processes) leftovers() ([]string, error) {
	marked, err := proc.FindTagged(p.prefix)
	found := []string{}
	for _, stray := range marked {
		if !p.isLive(stray.Tag) || stray.Detached {
			found = append(found, fmt.Sprint(stray.PID, " ", stray.Name))
		}
	}
	return found, err
}
