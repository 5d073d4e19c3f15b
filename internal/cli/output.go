package cli

import (
	"io"
	"time"

	"de-run/internal/api"
	"de-run/internal/view"
)

func (c *invocation) printer() *view.Printer {
	return &view.Printer{
		Messages:     c.messages,
		Colour:       c.useColour(),
		Verbose:      c.verbose,
		OutputLimit:  c.outputLimit(),
		AnswerLimit:  max(c.truncate, 0),
		SaveOverflow: c.app.SaveOverflow,
		Now:          time.Now(),
	}
}

func (c *invocation) isDumbTerminal() bool { return c.caller.Env.Get("TERM") == "dumb" }

func (c *invocation) useColour() bool {
	if c.caller.Env.Get("NO_COLOR") != "" || c.isDumbTerminal() || c.EnableColour == nil {
		return false
	}
	return c.EnableColour()
}

// outputLimit is 0 for no limit.
func (c *invocation) outputLimit() int {
	// A caller who asks for more of each answer than the whole limit has room for it.
	askedForMore := c.truncate == 0 || c.truncate >= view.DefaultOutputLimit
	if askedForMore || c.OutIsFile {
		return 0
	}
	return view.DefaultOutputLimit
}

func (c *invocation) print(text string) error {
	_, err := io.WriteString(c.Out, text)
	return err
}

// printExact is for text that a program may parse. Only a terminal gets it without its control codes.
func (c *invocation) printExact(text string) error {
	if c.OutIsTerminal {
		text = view.StripControls(text)
	}
	return c.print(text)
}

func (c *invocation) printJSON(value any) error {
	text, err := view.JSON(value, true)
	if err != nil {
		return err
	}
	return c.print(text)
}

// printStderr ignores a failed write, which there is nowhere left to report.
func (c *invocation) printStderr(text string) { _, _ = io.WriteString(c.Err, text) }

func (c *invocation) warn(warnings ...string) {
	for _, warning := range warnings {
		c.printStderr(c.printer().Warning(warning))
	}
}

// printResult prints a result as JSON or as plain text, as the caller asked.
func printResult[T any](c *invocation, result T, asText func(*view.Printer, T) string) error {
	if c.json {
		return c.printJSON(result)
	}
	return c.print(asText(c.printer(), result))
}

func (c *invocation) printSnapshot(snapshot *api.Snapshot, asText func(*view.Printer, *api.Snapshot) string) error {
	if c.brief {
		snapshot.DropLongKeys()
	}
	return printResult(c, snapshot, asText)
}
