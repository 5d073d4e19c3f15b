package app

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
)

// Doctor checks all that a task needs, and gives each fault its fix.
func (a *App) Doctor(ctx context.Context, dir, engineChoice string) *api.Diagnosis {
	found := a.findEngine(engineChoice)
	engineDetail := strings.Join(append([]string{found.Path}, found.Args.List()...), " ")
	if found.fellBack {
		engineDetail += " (" + a.text("engine.fallback") + ")"
	}
	report := &doctorReport{messages: a.messages, engine: found.Engine}
	report.add("engine", engineDetail, found.missing)
	report.add("state", string(a.Home), errors.Join(a.checkHomeWritable(), a.checkHomeLocal(), a.checkNoOrphans()))
	supervisorWorks := a.diagnoseSupervisor(ctx, report)
	a.diagnoseSandbox(ctx, report)
	if supervisorWorks && found.missing == nil {
		a.diagnoseModels(ctx, report, dir, engineChoice)
	}
	a.diagnoseConfinement(report)
	a.diagnoseToolchain(report, dir, found.Engine)
	failed := slices.ContainsFunc(report.findings, func(finding api.Finding) bool { return !finding.OK })
	return &api.Diagnosis{OK: !failed, Checks: report.findings}
}

// doctorReport gathers findings, and puts their errors into words.
type doctorReport struct {
	messages Messages
	engine   api.Engine
	findings []api.Finding
}

// add records one check. An error takes the place of the detail.
func (r *doctorReport) add(name, detail string, err error) {
	finding := api.Finding{Name: name, OK: err == nil, Detail: detail}
	if err != nil {
		failure := r.messages.Explain(api.AsFault(err, api.KindCrash, "usage.other"), "engine", r.engine.Name, "choice", r.engine.Choice())
		finding.Detail = failure.Error
		finding.Fix = api.OrNull(failure.ErrorHint)
	}
	r.findings = append(r.findings, finding)
}

func (a *App) checkHomeLocal() error {
	if network := a.Home.NetworkFileSystem(); network != "" {
		return api.Fail(api.KindCrash, "store.network", "path", a.Home, "type", network, "cause", "")
	}
	return nil
}

func (a *App) checkNoOrphans() error {
	unfinished, err := a.loadUnfinished()
	if err != nil {
		return err
	}
	if orphans := orphansAmong(unfinished); len(orphans) > 0 {
		return api.Fail(api.KindCrash, "doctor.orphans", "count", len(orphans))
	}
	return nil
}

// checkHomeWritable writes as much as a small task does, since a full disk can still be read.
// A state folder that is not there yet is tried in the nearest folder that is.
func (a *App) checkHomeWritable() error {
	probe, err := os.CreateTemp(nearestExisting(string(a.Home)), "probe")
	if err == nil {
		_, err = probe.Write(make([]byte, 64<<10))
		err = cmp.Or(err, probe.Close(), os.Remove(probe.Name()))
	}
	if err != nil {
		return a.unwritableHomeError(err)
	}
	return nil
}

// nearestExisting stops at a link that leads nowhere too, since no folder can be made there.
func nearestExisting(path string) string {
	for {
		_, err := os.Lstat(path)
		if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

func (a *App) diagnoseSupervisor(ctx context.Context, report *doctorReport) (works bool) {
	health, build, err := a.Health(ctx)
	if err != nil {
		report.add("supervisor", "", err)
		return false
	}
	report.add("supervisor", a.text("doctor.supervisor", "version", build.Version, "pid", health.PID, "tasks", health.Tasks, "engines", health.Engines), nil)
	if health.EngineFault != nil {
		report.add("processes", "", health.EngineFault)
		return false
	}
	// A task may have left a process on purpose, so leftovers are listed but are not a fault.
	processes := api.Finding{Name: "processes", OK: true, Detail: a.text("doctor.no_leftovers")}
	if len(health.Leftovers) > 0 {
		processes.Detail = a.text("doctor.leftovers", "processes", strings.Join(health.Leftovers, ", "))
		processes.Fix = new(a.text("doctor.leftovers.hint"))
	}
	report.findings = append(report.findings, processes)
	return true
}

func (a *App) diagnoseModels(ctx context.Context, report *doctorReport, dir, engineChoice string) {
	response, err := a.requestModels(ctx, dir, engineChoice)
	if err != nil {
		diagnoseFailedLookup(report, err)
		return
	}
	models := response.Models
	report.add("version", models.Engine+" "+models.EngineVersion, nil)

	if report.engine.Protocol == api.ProtocolACP {
		a.diagnoseAgent(report, &response)
		return
	}
	providers := providersOf(models.Models)
	if len(providers) == 0 {
		report.add("login", "", api.Fail(api.KindModel, "engine.no_models"))
		return
	}
	loginDetail := a.text("doctor.providers", "providers", strings.Join(providers, ", "))
	note := a.loginNote(models)
	if note != "" {
		loginDetail += "; " + note
	}
	var loginErr error
	if response.Gate != nil {
		loginErr = response.Gate
	}
	report.add("login", loginDetail, loginErr)
	report.add("models", a.text("doctor.models", "count", len(models.Models), "model", api.Value(models.DefaultModel), "source", api.Value(models.DefaultSource)), nil)
	if response.MissingModel != nil {
		report.warnOfMissingModel(response.MissingModel, models.DefaultModel != nil)
	}
}

// diagnoseFailedLookup gives an agent's refusal to open a session the name of its cause.
func diagnoseFailedLookup(report *doctorReport, err error) {
	fault, isFault := errors.AsType[*api.Fault](err)
	if isFault && fault.Code == "acp.auth" {
		report.add("login", "", api.Fail(api.KindAuth, "choice.no_login", "cause", fault.Args["cause"], "login", fault.Args["login"]))
		return
	}
	report.add("version", "", err)
}

// diagnoseAgent claims no more of the login than it can know, since doctor calls no model.
func (a *App) diagnoseAgent(report *doctorReport, response *api.Response) {
	models := response.Models
	report.add("login", a.text("choice.session_opened"), nil)
	report.add("models", a.text("doctor.models", "count", len(models.Models), "model", api.Value(models.DefaultModel), "source", api.Value(models.DefaultSource)), nil)
	var limits []string
	for _, limit := range response.Limits {
		limits = append(limits, a.messages.Render(limit))
	}
	report.add("limits", strings.Join(limits, "; "), nil)
}

// warnOfMissingModel amends the finding on the models. With another model to use, tasks still run, so it is no fault.
func (r *doctorReport) warnOfMissingModel(missing *api.Fault, hasOther bool) {
	finding := &r.findings[len(r.findings)-1]
	failure := r.messages.Explain(missing)
	finding.OK = hasOther
	finding.Fix = &failure.ErrorHint
	if hasOther {
		finding.Detail += "; " + r.messages.Render(api.NewMessage("doctor.warning", "text", failure.Error))
	} else {
		finding.Detail = failure.Error
	}
}

// providersOf expects the models of one provider to be next to each other.
func providersOf(models []api.Model) (providers []string) {
	for _, model := range models {
		provider, _, _ := strings.Cut(model.Model, "/")
		providers = append(providers, provider)
	}
	return slices.Compact(providers)
}
