package sched

import (
	"maps"
	"time"
)

// Quota names an allowance that can be spent: that of one model under one login.
type Quota struct{ Model, Login string }

// Spent remembers the quotas that are known to be spent, each with a reason of type R.
// Its zero value is ready for use. It is not for concurrent use.
type Spent[R any] struct {
	// marks is by model and then by login, since a model is cheaper to name than a login.
	marks map[string]map[string]spentMark[R]
}

type spentMark[R any] struct {
	foundAt, until time.Time
	reason         R
}

// holdsFor is false for work that a caller asked for after the mark was made, since that caller may know better.
func (m spentMark[R]) holdsFor(now, askedAt time.Time) bool {
	return now.Before(m.until) && !askedAt.After(m.foundAt)
}

// Mark notes that the quota was found spent just now, and is not worth a try before until.
func (s *Spent[R]) Mark(now time.Time, quota Quota, until time.Time, reason R) {
	s.forgetExpired(now)
	if s.marks == nil {
		s.marks = map[string]map[string]spentMark[R]{}
	}
	if s.marks[quota.Model] == nil {
		s.marks[quota.Model] = map[string]spentMark[R]{}
	}
	s.marks[quota.Model][quota.Login] = spentMark[R]{foundAt: now, until: until, reason: reason}
}

// Served takes the mark away, if the quota has served a round that began after the mark was made.
func (s *Spent[R]) Served(quota Quota, roundBegan time.Time) {
	mark, isMarked := s.marks[quota.Model][quota.Login]
	if isMarked && roundBegan.After(mark.foundAt) {
		delete(s.marks[quota.Model], quota.Login)
	}
}

// Find says whether work that a caller asked for at askedAt must skip the quota, and why.
func (s *Spent[R]) Find(now time.Time, quota Quota, askedAt time.Time) (reason R, isSpent bool) {
	mark, isMarked := s.marks[quota.Model][quota.Login]
	if !isMarked || !mark.holdsFor(now, askedAt) {
		return reason, false
	}
	return mark.reason, true
}

// HasMarkOn reports whether the model is marked under any login.
func (s *Spent[R]) HasMarkOn(now time.Time, model string) bool {
	for _, mark := range s.marks[model] {
		if now.Before(mark.until) {
			return true
		}
	}
	return false
}

func (s *Spent[R]) forgetExpired(now time.Time) {
	for model, byLogin := range s.marks {
		maps.DeleteFunc(byLogin, func(_ string, mark spentMark[R]) bool { return !now.Before(mark.until) })
		if len(byLogin) == 0 {
			delete(s.marks, model)
		}
	}
}
