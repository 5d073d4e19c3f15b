package app

import (
	"context"
	"errors"

	"de-run/internal/ipc"
)

// Delivery is how far a start or a command has come. A caller who interrupts one must know whether to give it again.
type Delivery int

// The deliveries. An Unanswered request may still take effect.
const (
	NotSent Delivery = iota
	Unanswered
	Answered
)

// Delivery is that of the latest start or commands, and NotSent before the first.
func (a *App) Delivery() Delivery { return a.delivery }

func deliveryAfter(err error) Delivery {
	switch {
	case errors.Is(err, ipc.ErrNotSent):
		return NotSent
	case errors.Is(err, context.Canceled) || gaveNoAnswer(err):
		return Unanswered
	}
	return Answered
}
