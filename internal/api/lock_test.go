package api

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestLocksAreReadWhateverTheirOrderAndCase(t *testing.T) {
	locks, err := ParseLocks([]string{"Phone", "手机=1000", "192.0.2.1:5555/a=2", "phone=1"})
	assert.NoError(t, err)
	assert.Equal(t, "locks", locks, []Lock{{"192.0.2.1:5555/a", 2}, {"phone", 1}, {"手机", 1000}})
}

func TestABadLockIsRefused(t *testing.T) {
	var many []string
	for i := range maxLocks + 1 {
		many = append(many, fmt.Sprint("lock", i))
	}
	_, err := ParseLocks(many[1:])
	assert.NoError(t, err)
	for code, cases := range map[string][][]string{
		"lock.name":       {{""}, {"=2"}, {"a b"}, {"a,b"}, {"--wait"}, {"a\x1b"}, {"\xff"}, {strings.Repeat("a", maxLockNameBytes+1)}},
		"lock.limit":      {{"a="}, {"a=0"}, {"a=-1"}, {"a=1.5"}, {"a=two"}, {"a=1=2"}, {"a=1001"}, {"a=99999999999999999999"}},
		"lock.two_limits": {{"a", "A=2"}},
		"lock.too_many":   {many},
	} {
		for _, entries := range cases {
			_, err := ParseLocks(entries)
			fault, _ := errors.AsType[*Fault](err)
			assert.Equal(t, fmt.Sprintf("%q", entries), Value(fault).Code, code)
		}
	}
}
