package app

import (
	"context"
	"errors"

	"de-run/internal/ipc"
)

// Delivery is how far a start, a command or a shutdown has come. A caller who interrupts one must know whether to give it again.
type Delivery int

// The deliveries. An Unanswered request may still take effect.
const (
	NotSent Delivery = iota
	Unanswered
	Answered
)

// Delivery is that of the latest such request that was sent.
func (a *App) Delivery() Delivery { return a.delivery }

// after takes the error of one more request, since a verb may send several.
func (d Delivery) after(err error) Delivery {
	switch {
	case errors.Is(err, ipc.ErrNotSent) || errors.Is(err, ipc.ErrAbsent):
		return d
	case errors.Is(err, context.Canceled) || gaveNoAnswer(err):
		return Unanswered
	}
	return Answered
}
