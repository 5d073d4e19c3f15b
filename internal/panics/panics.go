// Package panics turns a panic into an error, so that a bug costs one task or one request and not the whole supervisor.
package panics

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"de-run/internal/api"
)

const code = "supervisor.panic"

// Catch returns work's error, or a fault for its panic. The stack goes to the default log.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			slog.Error("a panic was caught", "cause", value, "stack", string(debug.Stack()))
			err = api.Fail(api.KindCrash, code, "cause", api.Clip(fmt.Sprint(value), 300))
		}
	}()
	return work()
}

// CatchIn is Catch for work that has no error of its own.
func CatchIn(work func()) error {
	return Catch(func() error {
		work()
		return nil
	})
}

// Catching wraps work for an errgroup.
func Catching(work func() error) func() error {
	return func() error { return Catch(work) }
}

// Caused reports whether err stands for a panic.
func Caused(err error) bool {
	fault, isFault := errors.AsType[*api.Fault](err)
	return isFault && fault.Code == code
}
