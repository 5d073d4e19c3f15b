package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// Doctor checks all that a task needs, and gives each fault its fix.
func (a *App) Doctor(ctx context.Context, dir, engineChoice string) *api.Diagnosis {
	d := doctor{App: a, Diagnosis: &api.Diagnosis{OK: true}}
	found, fellBack, err := a.findEngine(engineChoice)
	d.engine = found.Name
	detail := found.Path
	if fellBack {
		detail += " (" + a.say("engine.fallback") + ")"
	}
	hasEngine := d.check("engine", detail, err)
	d.state()
	if d.supervisor(ctx) && hasEngine {
		d.models(ctx, dir, engineChoice)
	}
	return d.Diagnosis
}

type doctor struct {
	*App
	*api.Diagnosis
	engine string
}

func (d *doctor) check(name, detail string, err error) bool {
	finding := api.Finding{Name: name, OK: err == nil, Detail: detail}
	if err != nil {
		failure := d.words.Explain(api.AsFault(err, api.KindCrash, "usage.other"), "engine", d.engine)
		finding.Detail, finding.Fix, d.OK = failure.Error, api.OrNull(failure.ErrorHint), false
	}
	d.Checks = append(d.Checks, finding)
	return finding.OK
}

func (d *doctor) state() {
	unfinished, err := d.toRecover("")
	if orphans := onlyOrphans(unfinished); err == nil && len(orphans) > 0 {
		err = api.Fail(api.KindCrash, "doctor.orphans", "count", len(orphans))
	}
	d.check("state", string(d.Home), cmp.Or(d.hasRoom(), err))
}

// hasRoom writes as much as a small task does, since a full disk can still be read.
func (d *doctor) hasRoom() error {
	probe, err := os.CreateTemp(string(d.Home), "probe")
	if err == nil {
		_, err = probe.Write(make([]byte, 64<<10))
		err = cmp.Or(err, probe.Close(), os.Remove(probe.Name()))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return api.Fail(api.KindCrash, "store.unwritable", "path", d.Home, "cause", err)
	}
	return nil
}

func (d *doctor) supervisor(ctx context.Context) bool {
	health, build, err := d.Health(ctx)
	if err != nil {
		return d.check("supervisor", "", err)
	}
	d.check("supervisor", d.say("doctor.supervisor", "version", build.Version, "pid", health.PID, "tasks", health.Tasks, "engines", health.Engines), nil)
	// A task may have left these on purpose, so they are listed and are no fault.
	d.check("processes", d.say("doctor.no_leftovers"), nil)
	if finding := &d.Checks[len(d.Checks)-1]; len(health.Leftovers) > 0 {
		finding.Detail = d.say("doctor.leftovers", "processes", strings.Join(health.Leftovers, ", "))
		finding.Fix = new(d.say("doctor.leftovers.hint"))
	}
	return true
}

func (d *doctor) models(ctx context.Context, dir, engineChoice string) {
	resp, err := d.lookUp(ctx, dir, engineChoice)
	if err != nil {
		d.check("version", "", err)
		return
	}
	m := resp.Models
	d.check("version", m.Engine+" "+m.EngineVersion, nil)
	var providers []string
	for _, model := range m.Models {
		provider, _, _ := strings.Cut(model.Model, "/")
		providers = append(providers, provider)
	}
	detail := d.say("doctor.providers", "providers", strings.Join(slices.Compact(providers), ", "))
	if m.Engine == engine.DevEco && !slices.Contains(providers, engine.DevEco) {
		detail += "; " + d.say("doctor.no_huawei")
	}
	switch {
	case len(providers) == 0:
		d.check("login", "", api.Fail(api.KindModel, "engine.no_models"))
		return
	case resp.Gate != nil:
		err = resp.Gate
	}
	d.check("login", detail, err)
	d.check("models", d.say("doctor.models", "count", len(m.Models), "model", api.Value(m.DefaultModel), "source", api.Value(m.DefaultSource)), nil)
}
