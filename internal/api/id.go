package api

import (
	"cmp"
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

// CompareTaskIDs orders tasks by their runs' IDs, and then by their numbers.
func CompareTaskIDs(a, b string) int {
	runOfA, numberOfA := SplitID(a)
	runOfB, numberOfB := SplitID(b)
	return cmp.Or(cmp.Compare(runOfA, runOfB), numberOfA-numberOfB)
}
