package acp

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/task"
)

// The values of model_source.
const (
	sourceExplicit = "explicit"
	sourceSession  = "session"
	sourceDefault  = "provider_default"
)

// directory is what an agent offers in one directory. Only a session tells that, so loading one opens a session.
type directory struct {
	process *process
	path    string
	model   setting
	// spare is that session, until the directory's first new task takes it.
	spare atomic.Pointer[heldSession]
}

func (p *process) Load(dir string) (engine.Directory, error) {
	p.countLoads(1)
	first, err := p.newSession(context.Background(), dir)
	if err != nil {
		// An agent that has opened no session is of no use, and may take up a new login only when it starts.
		if p.countLoads(-1) == 0 {
			p.child.Stop()
			<-p.Done()
		}
		return nil, err
	}
	d := &directory{process: p, path: dir, model: p.settingsOf(first).model}
	d.spare.Store(first)
	return d, nil
}

func (p *process) countLoads(change int) (loads int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loads += change
	return p.loads
}

func (d *directory) Models() api.Models {
	p := d.process
	current := p.shownModel(d.model.current)
	choices := d.model.choices
	if !d.model.offers(current) {
		choices = append([]choice{{value: current}}, choices...)
	}
	models := api.Models{Dir: d.path, DefaultModel: &current, DefaultSource: new(sourceDefault), Engine: p.launch.Name, EngineVersion: p.hello.AgentInfo.Version}
	seesPictures := p.hello.AgentCapabilities.PromptCapabilities.Image && !p.profile.blindModels
	for _, c := range choices {
		models.Models = append(models.Models, api.Model{Model: c.value, Name: cmp.Or(c.name, c.value), ProviderDefault: c.value == current, Images: seesPictures})
	}
	return models
}

func (d *directory) Open(ctx context.Context, spec engine.SessionSpec) (engine.Session, error) {
	p := d.process
	held, err := d.findOrCreate(ctx, spec)
	if err != nil {
		return nil, err
	}
	s := &session{process: p, held: held, dirs: spec.Dirs, systemText: spec.SystemText, inbox: newQueue[event]()}
	err = p.checkIsAlive()
	if err == nil {
		// The mode goes first, since it may have a model of its own.
		err = p.setMode(ctx, held, spec.Task.Agent)
	}
	if err == nil {
		s.placement = d.chooseModel(spec, p.settingsOf(held).model)
		err = p.setModel(ctx, held, s.placement.Model)
	}
	if err != nil {
		p.markIdle(held)
		return nil, err
	}
	if held.id == spec.ID && !spec.IsUnused {
		// The protocol names no message, so the session stands for its last.
		s.placement.Cursor = held.id
	}
	return s, nil
}

func (d *directory) findOrCreate(ctx context.Context, spec engine.SessionSpec) (*heldSession, error) {
	if spec.ID != "" && spec.ID == spec.Task.Session && spec.LastModel == "" {
		if err := d.checkIsHere(ctx, spec.ID); err != nil {
			return nil, err
		}
	}
	if spec.ID != "" {
		held, err := d.process.findSession(ctx, spec, d.path)
		fault, isFault := errors.AsType[*api.Fault](err)
		mayBeReplaced := isFault && fault.Kind == api.KindSession && spec.IsUnused
		if !mayBeReplaced {
			return held, err
		}
	}
	held, err := d.takeNewSession(ctx)
	if err != nil {
		return nil, err
	}
	d.process.noteCreator(held, spec.TaskID)
	return held, nil
}

func (d *directory) takeNewSession(ctx context.Context) (*heldSession, error) {
	if spare := d.spare.Swap(nil); spare != nil {
		return spare, nil
	}
	return d.process.newSession(ctx, d.path)
}

// checkIsHere refuses a session of another directory, in which an agent would go on working whatever it is told.
// Only an agent that lists its sessions can show that, and only its newest are looked at.
func (d *directory) checkIsHere(ctx context.Context, id string) error {
	const maxPages = 10
	p := d.process
	if p.hello.AgentCapabilities.SessionCapabilities.List == nil {
		return nil
	}
	var request listRequest
	for range maxPages {
		var page listReply
		_ = p.call(ctx, p.timing.Call, "session/list", request, &page) // restoring the session tells of a real failure
		for _, listed := range page.Sessions {
			if listed.SessionID == id && listed.Cwd != "" && home.Canonical(listed.Cwd) != home.Canonical(d.path) {
				return api.Fail(api.KindSession, "engine.session_elsewhere", "session", id, "found", listed.Cwd, "dir", d.path)
			}
		}
		if page.NextCursor == "" {
			break
		}
		request.Cursor = page.NextCursor
	}
	return nil
}

func (d *directory) chooseModel(spec engine.SessionSpec, model setting) task.Placement {
	current := d.process.shownModel(model.current)
	switch {
	case spec.Task.Model != "":
		return task.Placement{Model: spec.Task.Model, ModelSource: sourceExplicit}
	case model.offers(spec.LastModel):
		return task.Placement{Model: spec.LastModel, ModelSource: sourceSession}
	case spec.ID != "" && !spec.IsUnused:
		return task.Placement{Model: current, ModelSource: sourceSession}
	}
	return task.Placement{Model: current, ModelSource: sourceDefault}
}

// Refresh has nothing to do: a new login gets a new process.
func (d *directory) Refresh() (engine.Directory, error) { return d, nil }

func (d *directory) Unload() error {
	d.spare.Store(nil)
	d.process.closeSessionsIn(d.path)
	return nil
}
