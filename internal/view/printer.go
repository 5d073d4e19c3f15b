package view

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"de-run/internal/api"
)

// Limit is the most characters of plain output that every harness passes to its model whole.
const Limit = 8000

// Printer makes plain output.
type Printer struct {
	*Words
	Colour, Verbose bool
	// Limit bounds the whole output, and Truncate each answer. Zero is no bound.
	Limit, Truncate int
	// Keep stores text that is cut, in a run's folder if it has one, and returns its path or "".
	Keep func(runID, name, text string) string
	Now  time.Time
}

// Status is a status word, coloured on a terminal.
func (p *Printer) Status(s api.Status) string {
	colour := 31
	switch {
	case !p.Colour:
		return string(s)
	case s == api.OK:
		colour = 32
	case !s.Ended():
		colour = 36
	case s == api.Cancelled || s == api.Interrupted:
		colour = 33
	}
	return fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", colour, s)
}

// size counts characters, but those of four bytes twice: some harnesses count bytes, or UTF-16.
func size(text string) (n int) {
	for _, c := range text {
		n += 1 + utf8.RuneLen(c)/utf8.UTFMax
	}
	return n
}

// head is the start of text within a size, ending at a line where one is near.
func head(text string, room int) string {
	for i, c := range text {
		if room -= 1 + utf8.RuneLen(c)/utf8.UTFMax; room < 0 {
			if end := strings.LastIndexByte(text[:i], '\n'); end > i*9/10 {
				i = end
			}
			return text[:i]
		}
	}
	return text
}

// Bound cuts output that is over the limit, and says first where the whole of it is.
func (p *Printer) Bound(text string) string { return p.BoundFile(text, text) }

// BoundFile is Bound for text whose exact form, which the file gets, is not fit for a terminal.
func (p *Printer) BoundFile(text, exact string) string {
	if p.Limit == 0 || size(text) < p.Limit {
		return text
	}
	notice := p.setAside(exact)
	return notice + "\n" + head(text, p.Limit-size(notice)-5) + "\n…\n"
}

// BoundTail is Bound for short lines of which the last matter most.
func (p *Printer) BoundTail(text string) string {
	over := size(text) - p.Limit
	if p.Limit == 0 || over < 0 {
		return text
	}
	notice := p.setAside(text)
	for over += size(notice) + 2; over > 0 && text != ""; {
		line, rest, _ := strings.Cut(text, "\n")
		text, over = rest, over-size(line)-1
	}
	return notice + "\n" + text
}

func (p *Printer) setAside(text string) (notice string) {
	sum := sha256.Sum256([]byte(text))
	if path := p.Keep("", fmt.Sprintf("%x.txt", sum[:6]), text); path != "" {
		return p.T("view.cut", "size", utf8.RuneCountInString(text), "path", Safe(path))
	}
	return p.T("view.cut_no_file", "size", utf8.RuneCountInString(text))
}

// Displaced is a warning for each queued text that a send has dropped or released.
func (p *Printer) Displaced(r *api.Receipt) (warnings []string) {
	for _, text := range r.Dropped {
		warnings = append(warnings, p.T("view.dropped", "text", Line(text, 100)))
	}
	for _, text := range r.Released {
		warnings = append(warnings, p.T("view.released", "text", Line(text, 100)))
	}
	return warnings
}

// Failure is an error and its hint, for standard error.
func (p *Printer) Failure(f api.Failure) string {
	return p.labelled("view.error", api.Clip(f.Error, 2000)) + p.labelled("view.next", f.ErrorHint)
}

// Warning is one line for standard error.
func (p *Printer) Warning(text string) string { return p.labelled("view.note", text) }

func (p *Printer) labelled(code, text string) string {
	if text == "" {
		return ""
	}
	return p.T(code, "text", Safe(text)) + "\n"
}

func (p *Printer) since(seconds float64) string { return Span(p.Now.Sub(api.Time(seconds))) }
