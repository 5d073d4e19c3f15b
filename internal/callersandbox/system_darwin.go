package callersandbox

import "de-run/internal/api"

// fromSystem finds none: a sandbox here ends no process, and only a private interface would tell of it.
func fromSystem(api.Env) api.CallerSandbox { return api.CallerSandbox{} }

// OfSupervisor is the sandbox of the command that started this supervisor, which has no way to leave it.
func OfSupervisor(env api.Env) api.CallerSandbox { return In(env) }

func launcherName() string { return "" }
