package api

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const lockKey = "lock"

// The bounds of --lock.
const (
	maxLocks         = 32
	maxLockNameBytes = 64
	maxLockLimit     = 1000
)

// Lock is one --lock of a task.
type Lock struct {
	// Name is in lower case, so that two spellings cannot put two tasks on one phone.
	Name string
	// Limit is the most tasks that may hold the lock while this one does, itself included.
	Limit int
}

// Locks returns the task's locks in the order of their names, each once. ParseLocks has accepted them before the task was stored.
func (o *Options) Locks() []Lock {
	locks, _ := ParseLocks(o.Lock)
	return locks
}

// ParseLocks reads entries of the form NAME or NAME=N.
func ParseLocks(entries []string) ([]Lock, error) {
	var locks []Lock
	for _, entry := range entries {
		lock, err := parseLock(entry)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(locks, func(other Lock) bool { return other.Name == lock.Name })
		switch {
		case i >= 0 && locks[i] != lock:
			return nil, Usage("lock.two_limits", "name", lock.Name, "first", locks[i].Limit, "second", lock.Limit)
		case i >= 0:
		case len(locks) == maxLocks:
			return nil, Usage("lock.too_many", "limit", maxLocks)
		default:
			locks = append(locks, lock)
		}
	}
	slices.SortFunc(locks, func(a, b Lock) int { return strings.Compare(a.Name, b.Name) })
	return locks, nil
}

func parseLock(entry string) (Lock, error) {
	name, number, hasLimit := strings.Cut(entry, "=")
	if !isLockName(name) {
		return Lock{}, Usage("lock.name", "value", Clip(entry, 80), "limit", maxLockNameBytes)
	}
	lock := Lock{Name: strings.ToLower(name), Limit: 1}
	if !hasLimit {
		return lock, nil
	}
	limit, err := strconv.Atoi(number)
	if err != nil || limit < 1 || limit > maxLockLimit {
		return Lock{}, Usage("lock.limit", "value", Clip(entry, 80), "name", name, "limit", maxLockLimit)
	}
	lock.Limit = limit
	return lock, nil
}

// isLockName admits a device's address, but no flag that was taken for the value, and no list.
func isLockName(name string) bool {
	isForeign := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-:/", c)
	}
	hasFittingLength := name != "" && len(name) <= maxLockNameBytes
	return hasFittingLength && !strings.HasPrefix(name, "-") && !strings.ContainsFunc(name, isForeign)
}
