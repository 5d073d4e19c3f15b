package schema

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// pattern has one of two matchers. Go's takes linear time, so the other is only for what Go's lacks, such as \u4e00 and lookaheads.
type pattern struct {
	source       string
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

func compilePattern(source string) (*pattern, error) {
	linear, linearErr := regexp.Compile(source)
	if linearErr == nil {
		return &pattern{source: source, linear: linear}, nil
	}
	// JavaScript's Unicode mode is the standard's dialect, but it refuses spellings that people use, such as \- and \p{Han}.
	for _, dialect := range []regexp2.RegexOptions{regexp2.ECMAScript | regexp2.Unicode, regexp2.RE2} {
		if backtracking, err := regexp2.Compile(source, dialect); err == nil {
			return &pattern{source: source, backtracking: backtracking}, nil
		}
	}
	return nil, linearErr
}

func (p *pattern) matches(text string, timeout time.Duration) (bool, error) {
	if p.linear != nil {
		return p.linear.MatchString(text), nil
	}
	p.backtracking.MatchTimeout = timeout
	return p.backtracking.MatchString(text)
}
