package view

import (
	"fmt"
	"time"

	"de-run/internal/api"
)

// Printer makes plain output.
type Printer struct {
	*Messages
	Colour, Verbose bool
	// OutputLimit bounds the whole output, and AnswerLimit each answer. Zero means no bound.
	OutputLimit, AnswerLimit int
	// SaveOverflow stores the whole of a text that is cut, in the run's folder if runID is set, and returns its path or "".
	SaveOverflow func(runID, name, text string) string
	// Now is the time from which ages are counted.
	Now time.Time
}

// Status is a status word, coloured on a terminal.
func (p *Printer) Status(status api.Status) string {
	if !p.Colour {
		return string(status)
	}
	return fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", colourOf(status), status)
}

func colourOf(status api.Status) int {
	const (
		red    = 31
		green  = 32
		yellow = 33
		cyan   = 36
	)
	switch {
	case status == api.OK:
		return green
	case !status.Ended():
		return cyan
	case status == api.Cancelled || status == api.Interrupted:
		return yellow
	}
	return red
}

// Failure is an error and its hint, for standard error.
func (p *Printer) Failure(failure api.Failure) string {
	return p.labelledLine("view.error", api.Clip(failure.Error, 2000)) + p.labelledLine("view.next", failure.ErrorHint)
}

// Warning is one line for standard error, or "" for no text.
func (p *Printer) Warning(text string) string { return p.labelledLine("view.note", text) }

// labelledLine puts text after the label that the code names. It is "" for no text.
func (p *Printer) labelledLine(code, text string) string {
	if text == "" {
		return ""
	}
	return p.Line(code, "text", text)
}

// Line is a message with a newline at its end. Its values may come from a model or a tool.
func (p *Printer) Line(code string, pairs ...any) string {
	message := api.NewMessage(code, pairs...)
	for name, value := range message.Args {
		message.Args[name] = p.foreignValue(value)
	}
	return p.Render(message) + "\n"
}

// age is the time from a moment until Now.
func (p *Printer) age(moment float64) string { return FormatDuration(p.Now.Sub(api.Time(moment))) }
