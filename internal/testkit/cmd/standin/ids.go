package main

import (
	"crypto/rand"
	"fmt"
	"sync"
	"time"
)

func now() int64 { return time.Now().UnixMilli() }

// idClock makes IDs that sort by time, as the real ones do.
type idClock struct {
	mu   sync.Mutex
	last int64
}

func (c *idClock) newID(prefix string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = max(c.last+1, now()<<12)
	return fmt.Sprintf("%s_%012x%.14s", prefix, c.last%(1<<48), rand.Text())
}

// afterWrap is the message ID that a clock which has just wrapped would give. It sorts before every earlier one.
func afterWrap(id string) string {
	const prefix = "msg_000000"
	return prefix + id[len(prefix):]
}
