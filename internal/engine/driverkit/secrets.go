package driverkit

import (
	"slices"
	"strings"

	"de-run/internal/api"
)

// Redacted stands in the place of a secret.
const Redacted = "[redacted]"

// Secrets are values that de-run must not store.
type Secrets []string

// SecretsIn takes the values of the variables that are named like secrets. The longest come first, since one may hold another.
func SecretsIn(env api.Env) (secrets Secrets) {
	// A shorter value is too likely to be an ordinary word of some output.
	const shortest = 12
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		isSecretName := slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, func(end string) bool {
			return strings.HasSuffix(strings.ToUpper(name), end)
		})
		if isSecretName && len(value) >= shortest {
			secrets = append(secrets, value)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// Redact replaces each secret in text.
func (s Secrets) Redact(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, Redacted)
	}
	return text
}
