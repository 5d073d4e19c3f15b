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
)

// processes keeps the stored list of engines and commands true. It is what a
// successor has to go on when the guards died with the supervisor.
type processes struct {
	store *store.Store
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
	p.set(c.Mark, true)
	return p.store.AddProcess(store.Process{Mark: c.Mark, PID: c.PID, Created: c.Created, TaskID: taskID})
}

func (p *processes) wait(c *proc.Child) (int, error) {
	code, err := c.Wait()
	if err == nil {
		_ = p.store.RemoveProcess(c.Mark) // a row that stays only costs a later sweep
	}
	p.set(c.Mark, false)
	return code, err
}

// sweep ends the chosen processes that have no guard of ours, with what their open rounds started.
func (p *processes) sweep(chosen func(store.Process) bool) error {
	stored, err := p.store.Processes()
	stored = slices.DeleteFunc(stored, func(process store.Process) bool { return p.isLive(process.Mark) || !chosen(process) })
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
		reaped := proc.Reap(proc.Identity{PID: process.PID, Created: process.Created, Mark: process.Mark}, since)
		if reaped == nil {
			reaped = p.store.RemoveProcess(process.Mark)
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
		if started := api.Time(t.Round.StartedAt); t.Open && t.Round.Mark == p.Mark && (since.IsZero() || started.Before(since)) {
			since = started
		}
	}
	return since
}

// leftovers lists what tasks have left running after their engine or command ended.
func (p *processes) leftovers() ([]string, error) {
	marked, err := proc.Marked(p.prefix)
	found := []string{}
	for _, stray := range marked {
		if !p.isLive(stray.Mark) || stray.Detached {
			found = append(found, fmt.Sprint(stray.PID, " ", stray.Name))
		}
	}
	return found, err
}
