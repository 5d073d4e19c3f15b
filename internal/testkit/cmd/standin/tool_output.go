package main

import (
	"context"
	"strings"
	"sync"
)

// shownOutputBytes is how much of the end of its output a running command's metadata has.
const shownOutputBytes = 30000

// commandOutput is what a command has printed so far.
type commandOutput struct {
	mu   sync.Mutex
	text strings.Builder
	// grew holds a value from a write until someone takes it.
	grew chan struct{}
}

func newCommandOutput() *commandOutput { return &commandOutput{grew: make(chan struct{}, 1)} }

func (o *commandOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	select {
	case o.grew <- struct{}{}:
	default:
	}
	return o.text.Write(data)
}

func (o *commandOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// followOutput announces a command's output as it grows. It is false if the call is aborted before the command ends.
func (c call) followOutput(ctx context.Context, output *commandOutput, ended <-chan struct{}) bool {
	for {
		select {
		case <-output.grew:
			text := output.String()
			c.part.State.Metadata.Output = text[max(len(text)-shownOutputBytes, 0):]
			c.round.engine.savePart(c.part)
		case <-ended:
			return true
		case <-ctx.Done():
			return false
		}
	}
}
