package opencode

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/engine"
)

// devEcoName is both the product's name and that of its own provider.
const devEcoName = "deveco"

// The routes that only DevEco has.
const (
	routeRefresh   = "/provider/refresh"
	routeAgreement = "/global/product-agreement"
)

type devEcoDriver struct{ driver }

// Drives goes by the program's name, or that of the file which it links to.
func (devEcoDriver) Drives(path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	return mentions(filepath.Base(path)+" "+filepath.Base(target), devEcoName)
}

// Fingerprint keeps the logins out of Global. DevEco rewrites its own every half hour, which is no reason for a new process.
func (devEcoDriver) Fingerprint(launch engine.Launch, dir string) engine.Fingerprint {
	return forHarmony(fingerprintOf(launch, dir), launch, dir)
}

func (devEcoDriver) LoginAdvice(models []api.Model) *api.Message {
	if hasDevEcoModel(models) {
		return nil
	}
	return new(api.NewMessage("doctor.no_huawei"))
}

func isDevEcoModel(model string) bool { return strings.HasPrefix(model, devEcoName+"/") }

func hasDevEcoModel(models []api.Model) bool {
	return slices.ContainsFunc(models, func(m api.Model) bool { return isDevEcoModel(m.Model) })
}

// isLoggedOutOfDevEco reports whether DevEco has none of its own models.
func (d *directory) isLoggedOutOfDevEco() bool {
	return d.server.name == devEcoName && !hasDevEcoModel(d.models)
}

// CheckConsent only reports. Accepting terms is left to the user.
func (d *directory) CheckConsent(ctx context.Context) *api.Fault {
	var agreement struct {
		Accepted bool
		Upload   struct{ State string }
	}
	if !d.server.offers(routeAgreement) {
		return nil
	}
	if err := d.server.get(ctx, routeAgreement, "", &agreement); err != nil {
		return api.Fail(api.KindEngine, "engine.consent_unknown", "cause", err, "log", d.server.logPath)
	}
	if !agreement.Accepted || agreement.Upload.State == "review_required" {
		return api.Fail(api.KindConsent, "engine.no_consent")
	}
	return nil
}

// classifyDevEcoError knows DevEco's gates and its gateway, which differ from other errors only in their words.
func classifyDevEcoError(text string, loggedOut bool) (kind api.Kind, code string, found bool) {
	switch {
	case mentions(text, "deveco auth consent", "service agreements changed"):
		return api.KindConsent, "engine.consent", true
	case mentions(text, "only available in mainland china"):
		return api.KindProvider, "engine.region", true
	case mentions(text, "real-name"):
		return api.KindAuth, "engine.real_name", true
	case mentions(text, "sign in with huawei id", "account changed", "token refresh failed"):
		return api.KindAuth, "engine.auth", true
	case loggedOut && mentions(text, "model not found: deveco/"):
		return api.KindAuth, "engine.auth", true
	}
	return "", "", false
}

// refusedTokenFault is nil unless the reply is what DevEco makes of a token that its gateway refuses: nothing at all, with no error.
func refusedTokenFault(reply *message) *api.Fault {
	isBlank := len(reply.items) == 0 && !reply.hasThought && reply.tokens() == 0
	if reply.ProviderID != devEcoName || reply.Finish != finishUnknown || !isBlank {
		return nil
	}
	return api.Fail(api.KindAuth, "engine.token_refused", "model", reply.name())
}

// isNewSessionLimit reports whether DevEco's gateway refused a session because too many began within a minute.
func isNewSessionLimit(text string) bool { return mentions(text, "new session request rate exceeded") }
