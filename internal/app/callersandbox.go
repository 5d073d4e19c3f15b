package app

import (
	"context"
	"errors"

	"de-run/internal/api"
	"de-run/internal/callersandbox"
	"de-run/internal/ipc"
)

// sandbox is looked for only when it is needed, since most commands only read.
func (a *App) sandbox() api.CallerSandbox {
	if a.ownSandbox == nil {
		a.ownSandbox = new(callersandbox.Detect(a.Env, a.Cwd))
	}
	return *a.ownSandbox
}

func (a *App) client() ipc.Client {
	return ipc.Client{Home: a.Home, Env: callersandbox.With(a.Env, a.sandbox()), Build: a.Build, Timing: a.Timing.IPC}
}

// callFromSandbox is the one way to the supervisor, so that no verb can leave work with one that dies with the command.
func (a *App) callFromSandbox(ctx context.Context, request api.Request) (api.Response, error) {
	sandbox := a.sandbox()
	client := a.client()
	request.Env = callersandbox.With(request.Env, sandbox)
	leavesWork := request.MayLeaveWork() && !a.StaysForWork
	if leavesWork && sandbox.ID != "" {
		request.Env = callersandbox.WithCallerLeaving(request.Env)
		client.StartsNoSupervisor = sandbox.EndsWithCommand
	}
	response, err := client.Call(ctx, request)
	if client.StartsNoSupervisor && errors.Is(err, ipc.ErrAbsent) {
		err = api.Usage("sandbox.would_die")
	}
	return response, a.withSandboxAdvice(err)
}

// withSandboxAdvice adds the setting of the caller's harness to an error that its sandbox has caused.
func (a *App) withSandboxAdvice(err error) error {
	fault, isFault := errors.AsType[*api.Fault](err)
	if !isFault {
		return err
	}
	isConfined := a.sandbox().Confines()
	switch {
	case fault.Code == "sandbox.would_die":
		return api.Usage(fault.Code, "advice", callersandbox.Advice(a.Env))
	case fault.Code == "supervisor.sandbox":
		return api.Usage("sandbox.unreachable", "cause", fault.Args["cause"], "advice", callersandbox.Advice(a.Env))
	case fault.Code == "supervisor.cannot_start" && isConfined:
		return api.Usage("sandbox.cannot_start", "cause", fault.Args["cause"], "advice", callersandbox.Advice(a.Env))
	case fault.Code == "sandbox.in_use" && isConfined:
		return api.Usage("sandbox.in_use_by_another", "advice", callersandbox.Advice(a.Env))
	}
	return err
}

// supervisorsSandbox starts no supervisor. found is false if none answers.
func (a *App) supervisorsSandbox(ctx context.Context) (sandbox api.CallerSandbox, found bool) {
	greeting, err := a.client().Greet(ctx)
	return greeting.Sandbox, err == nil
}

// TasksEndWithCommand reports whether the live tasks will be killed when the harness's command that runs this process ends.
func (a *App) TasksEndWithCommand(ctx context.Context) bool {
	if a.sandbox().ID == "" {
		return false
	}
	supervisors, _ := a.supervisorsSandbox(ctx)
	return supervisors.EndsWithCommand && supervisors.ID == a.sandbox().ID
}

// unwritableHomeError does not advise opening the folder to a sandbox, in which tasks would still not last.
func (a *App) unwritableHomeError(cause error) error {
	if err := a.refuseFromSandbox(); err != nil {
		return err
	}
	if a.sandbox().Confines() {
		return api.Fail(api.KindCrash, "sandbox.unwritable", "path", a.Home, "cause", cause, "advice", callersandbox.Advice(a.Env))
	}
	return api.Fail(api.KindCrash, "store.unwritable", "path", a.Home, "cause", cause)
}

// diagnoseSandbox adds no finding where neither the caller nor the supervisor is in one.
func (a *App) diagnoseSandbox(ctx context.Context, report *doctorReport) {
	own := a.sandbox()
	supervisors, found := a.supervisorsSandbox(ctx)
	isAnothers := supervisors.Confines() && supervisors.ID != own.ID
	switch {
	case !found:
		// The finding on the supervisor has said why, with the harness's setting if the sandbox is the cause.
	case !own.Confines() && !supervisors.Confines():
	case !own.Confines() && isAnothers:
		report.add("sandbox", a.text("sandbox.of_another"), nil)
	case !supervisors.Confines():
		a.reportSandboxAsNoFault(report, "sandbox.supervisor_is_outside")
	case own.EndsWithCommand || supervisors.EndsWithCommand:
		report.add("sandbox", "", api.Usage("sandbox.ends_with_command", "advice", callersandbox.Advice(a.Env)))
	default:
		a.reportSandboxAsNoFault(report, "sandbox.inherited")
	}
}

func (a *App) reportSandboxAsNoFault(report *doctorReport, code string) {
	advice := a.messages.Render(callersandbox.Advice(a.Env).Message)
	report.findings = append(report.findings, api.Finding{Name: "sandbox", OK: true, Detail: a.text(code), Fix: &advice})
}
