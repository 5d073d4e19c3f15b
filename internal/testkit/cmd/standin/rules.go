package main

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	actionAllow = "allow"
	actionAsk   = "ask"
	actionDeny  = "deny"

	permissionOutside  = "external_directory"
	permissionDoomLoop = "doom_loop"
)

type rule struct {
	Permission string `json:"permission"`
	Pattern    string `json:"pattern"`
	Action     string `json:"action"`
}

// ruleset is a list in which the last rule that matches wins.
type ruleset []rule

func always(permission, action string) rule {
	return rule{Permission: permission, Pattern: "*", Action: action}
}

func defaultRules() ruleset {
	return ruleset{
		always("*", actionAllow),
		always(permissionDoomLoop, actionAsk),
		always(permissionOutside, actionAsk),
		{Permission: "read", Pattern: "*.env", Action: actionAsk},
	}
}

func (rules ruleset) action(permission, subject string) string {
	for _, r := range slices.Backward(rules) {
		if matches(r.Permission, permission) && matches(r.Pattern, subject) {
			return r.Action
		}
	}
	return actionAsk
}

// hides reports whether the tools that need the permission are kept from the model altogether.
func (rules ruleset) hides(permission string) bool {
	for _, r := range slices.Backward(rules) {
		if matches(r.Permission, permission) {
			return r.Pattern == "*" && r.Action == actionDeny
		}
	}
	return false
}

// forChild is the rules of a session that this one starts. A child inherits what forbids, and nothing else that allows.
func (rules ruleset) forChild() ruleset {
	inherited := slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
		return r.Action != actionDeny && r.Permission != permissionOutside
	})
	return append(inherited, always("task", actionDeny), always("question", actionDeny))
}

// matches takes a star for any text, slashes included, and a question mark for one character.
func matches(pattern, text string) bool {
	wildcard := strings.IndexAny(pattern, "*?")
	if wildcard < 0 {
		return pattern == text
	}
	after := pattern[wildcard+1:]
	rest, found := strings.CutPrefix(text, pattern[:wildcard])
	if !found {
		return false
	}
	if pattern[wildcard] == '?' {
		_, size := utf8.DecodeRuneInString(rest)
		return size > 0 && matches(after, rest[size:])
	}
	for skipped := range len(rest) + 1 {
		if matches(after, rest[skipped:]) {
			return true
		}
	}
	return false
}
