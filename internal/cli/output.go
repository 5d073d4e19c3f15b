package cli

import (
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"de-run/internal/api"
	"de-run/internal/view"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (s *session) printer() *view.Printer {
	env := s.caller.Env
	p := &view.Printer{
		Words: s.words, Verbose: s.verbose, Now: time.Now(), Limit: view.Limit, Truncate: max(s.truncate, 0), Keep: s.app.Keep,
		Colour: env.Get("NO_COLOR") == "" && env.Get("TERM") != "dumb" && takesColour(s.Out),
	}
	// A caller who asks for more than the limit of each answer has room for it.
	if info, err := s.Out.Stat(); s.truncate == 0 || s.truncate >= view.Limit || err == nil && info.Mode().IsRegular() {
		p.Limit = 0
	}
	return p
}

func (s *session) print(text string) error {
	_, err := io.WriteString(s.Out, text)
	return err
}

// printExact is for text that a program may parse, which only a terminal gets changed.
func (s *session) printExact(text string) error {
	if isTerminal(s.Out) {
		text = view.Safe(text)
	}
	return s.print(text)
}

func (s *session) printJSON(value any) error {
	text, err := view.JSON(value, true)
	if err != nil {
		return err
	}
	return s.print(text)
}

func jsonLines[T any](values []T) (lines string, err error) {
	for _, value := range values {
		line, err := view.JSON(value, false)
		if err != nil {
			return "", err
		}
		lines += line
	}
	return lines, nil
}

func (s *session) warn(warnings ...string) {
	for _, warning := range warnings {
		_, _ = io.WriteString(s.Err, s.printer().Warning(warning))
	}
}

// show prints a result as JSON or as plain text.
func show[T any](s *session, value T, plain func(*view.Printer, T) string) error {
	if s.json {
		return s.printJSON(value)
	}
	return s.print(plain(s.printer(), value))
}

func (s *session) showSnapshot(snapshot *api.Snapshot, plain func(*view.Printer, *api.Snapshot) string) error {
	for i := range snapshot.Tasks {
		if s.brief {
			snapshot.Tasks[i].Brief()
		}
	}
	return show(s, snapshot, plain)
}

// showReceipts prints JSON in either mode, as the Python tool did, and returns the exit for the worst of them.
func (s *session) showReceipts(whole any, receipts ...api.Receipt) error {
	// The outer key hides the receipt's own, unless it is set.
	type line struct {
		api.Receipt
		SessionID **string `json:"session_id,omitempty"`
	}
	lines, code := make([]line, len(receipts)), exit(0)
	for i, r := range receipts {
		if lines[i].Receipt = r; s.verbose {
			lines[i].SessionID = &r.SessionID
		}
		switch {
		case r.Failure == nil:
		case r.Status == api.Pending || r.Status == api.Orphaned || r.ErrorKind == api.KindUsage:
			code = exitUsage
		default:
			code = max(code, exitNotOK)
		}
	}
	text, err := jsonLines(lines)
	if s.json || len(receipts) == 0 {
		text, err = view.JSON(whole, s.json)
	} else {
		text = s.printer().Bound(text)
	}
	if err == nil {
		err = s.print(text)
	}
	return orExit(err, code)
}

func orExit(err error, code exit) error {
	if err != nil || code == 0 {
		return err
	}
	return code
}

func exitUnless(ok bool) exit {
	if ok {
		return 0
	}
	return exitNotOK
}
