//go:build unix

package store

import (
	"math"
	"syscall"
)

func maxFileBytes() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit) != nil {
		return math.MaxUint64
	}
	return limit.Cur
}
