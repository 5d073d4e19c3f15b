package api

import (
	"crypto/rand"
	"encoding/hex"
	"strconv"
	"strings"
)

// NewID is the prefix and 12 random hex digits.
func NewID(prefix string) string {
	var b [6]byte
	_, _ = rand.Read(b[:]) // documented never to fail
	return prefix + hex.EncodeToString(b[:])
}

// TaskID names a run's nth task, from 1.
func TaskID(runID string, n int) string {
	return "task_" + strings.TrimPrefix(runID, "run_") + "_" + strconv.Itoa(n)
}

// SplitID is the reverse of TaskID.
func SplitID(taskID string) (runID string, n int) {
	run, ordinal, _ := strings.Cut(strings.TrimPrefix(taskID, "task_"), "_")
	n, _ = strconv.Atoi(ordinal)
	return "run_" + run, n
}
