package api

import (
	"reflect"
	"slices"
)

const checkKey = "check"

// Checks returns the commands that must all pass, in order.
func (o *Options) Checks() []string {
	if o.Check == "" {
		return nil
	}
	return append([]string{o.Check}, o.MoreChecks...)
}

// setChecks replaces every check. An empty command is none.
func (o *Options) setChecks(commands []string) {
	o.Check = ""
	o.MoreChecks = nil
	for _, command := range commands {
		switch {
		case command == "" || slices.Contains(o.Checks(), command):
		case o.Check == "":
			o.Check = command
		default:
			o.MoreChecks = append(o.MoreChecks, command)
		}
	}
}

// SetChecksFromJSON takes one command, or a list of them.
func (o *Options) SetChecksFromJSON(raw []byte) error {
	var commands []string
	asList := Option{Key: checkKey, Type: ListOption}
	if err := asList.decodeInto(reflect.ValueOf(&commands).Elem(), raw); err != nil {
		return err
	}
	if len(commands) > maxChecks {
		return Usage("input.too_many_checks", "limit", maxChecks)
	}
	o.setChecks(commands)
	return nil
}

const maxChecks = 100
