package app

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// findEngine resolves the caller's choice of engine. fellBack means that the default engine is missing, and another was taken.
func (a *App) findEngine(choice string) (found api.Engine, fellBack bool, err error) {
	return engine.Find(cmp.Or(choice, a.Env.Get("DE_RUN_ENGINE")), a.Env, a.Cwd)
}

func (a *App) engineSessions(ctx context.Context, found api.Engine, limit int) ([]api.Session, error) {
	return engine.Launch{Engine: found, Env: a.Env}.Sessions(ctx, limit)
}

// checkSessionID refuses an ID that the engine cannot have made.
func checkSessionID(id string) error {
	isASCIIAlphanumeric := func(c rune) bool { return c < unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)) }
	if rest, found := strings.CutPrefix(id, "ses_"); !found || !consistsOf(rest, isASCIIAlphanumeric) {
		return api.Usage("usage.session", "value", id)
	}
	return nil
}

// checkEngineDirectory refuses a directory whose name the engine would percent-decode into another name.
func checkEngineDirectory(dir string) error {
	if strings.Contains(dir, "%") && regexp.MustCompile(`%[0-9A-Fa-f]{2}`).MatchString(dir) {
		return api.Usage("usage.percent", "dir", dir)
	}
	return nil
}

// loginNote is what doctor adds to the list of connected providers, or "".
func (a *App) loginNote(engineName string, providers []string) string {
	if engineName == engine.DevEco && !slices.Contains(providers, engine.DevEco) {
		return a.text("doctor.no_huawei")
	}
	return ""
}
