package task

import (
	"strings"

	"de-run/internal/api"
)

// A task's state is written whole at each change, so what a model may put into it has limits.
const (
	// maxRoundTextBytes is millions of tokens: only a model that is out of control writes so much.
	maxRoundTextBytes = 16 << 20
	maxAskBytes       = 64 << 10
)

// limitText cuts a report that is past the limit. Such a report never has an answer.
func (r *Report) limitText() {
	if r.Ending == Oversized || max(len(r.Text), len(r.Answer)) <= maxRoundTextBytes {
		return
	}
	r.Text = cutToBytes(r.Text, maxRoundTextBytes)
	r.Answer = cutToBytes(r.Answer, maxRoundTextBytes)
	r.Ending = Oversized
}

// limitText cuts the text of an ask, and drops the options that are past the limit.
func (a *Ask) limitText() (wasCut bool) {
	wasCut = len(a.Text) > maxAskBytes
	a.Text = cutToBytes(a.Text, maxAskBytes)
	optionBytes := 0
	for i, option := range a.Options {
		optionBytes += len(option) + len(`"",`)
		if optionBytes > maxAskBytes {
			a.Options = a.Options[:i:i]
			return true
		}
	}
	return wasCut
}

// cutToBytes ends a text that it has cut with an ellipsis.
func cutToBytes(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func oversizedFault() *api.Fault {
	return api.Fail(api.KindNoAnswer, "task.oversized", "limit", maxRoundTextBytes>>20)
}

func askCutWarning(id string) api.Message {
	return api.NewMessage("task.ask_cut", "ask", id, "limit", maxAskBytes>>10)
}
