package harness

import "strings"

// Steer steers a running task with a short text, and returns once its engine has stored that.
func (c Caller) Steer(id, text string) {
	c.T.Helper()
	c.Run(0, "send", id, text, "--steer")
	Eventually(c.T, "the engine to store steered text", func() bool {
		return strings.Contains(c.Run(0, "log", id).Stdout, "steered: "+text)
	})
}
