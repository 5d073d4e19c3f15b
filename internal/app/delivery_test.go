package app

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"de-run/internal/ipc"
	"de-run/internal/testkit/assert"
)

func TestARequestThatWasNotSentHidesNoEarlierOne(t *testing.T) {
	notSent := errors.Join(context.Canceled, ipc.ErrNotSent)
	for _, c := range []struct {
		errs []error
		want Delivery
	}{
		{[]error{notSent}, NotSent},
		{[]error{ipc.ErrAbsent}, NotSent},
		{[]error{context.DeadlineExceeded, notSent}, Unanswered},
		{[]error{nil, notSent}, Answered},
		{[]error{nil, context.Canceled}, Unanswered},
	} {
		got := NotSent
		for _, err := range c.errs {
			got = got.after(err)
		}
		assert.Equal(t, fmt.Sprint(c.errs), got, c.want)
	}
}
