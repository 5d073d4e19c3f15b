package opencode

import (
	"strings"
	"testing"

	"de-run/internal/proc"
	"de-run/internal/testkit/assert"
)

func TestJobsAreToldApartByTheirCommandLines(t *testing.T) {
	for name, test := range map[string]struct {
		// In a job, commas part the words. Its ID is its place.
		jobs, own, neighbours []string
		ours, unknown         []int
	}{
		"shells":                        {[]string{"bash,-c,a; b", "bash,-c,a; c"}, []string{"a; b"}, []string{"a; c"}, []int{0}, nil},
		"programs in their place":       {[]string{"make,all", "npm,my test"}, []string{"cd x && npm 'my test'"}, []string{"make all"}, []int{1}, nil},
		"a script":                      {[]string{"/bin/sh,./t.sh,-v"}, []string{"./t.sh -v"}, nil, []int{0}, nil},
		"half a word":                   {[]string{"sleep,3"}, []string{"sleep 30"}, nil, nil, []int{0}},
		"the same command":              {[]string{"make", "make"}, []string{"make"}, []string{"make"}, nil, []int{0, 1}},
		"another's that looks like it":  {[]string{"make", "make"}, []string{"make"}, []string{"./build"}, nil, []int{0, 1}},
		"our shell beside its likeness": {[]string{"bash,-c,make; true", "make"}, []string{"make; true"}, nil, []int{0}, []int{1}},
		"ours that looks like another":  {[]string{"make", "make"}, []string{"./build"}, []string{"make"}, nil, []int{0, 1}},
	} {
		var jobs []proc.Job
		for i, line := range test.jobs {
			jobs = append(jobs, proc.Job{ID: i, Argv: strings.Split(line, ",")})
		}
		ours, unknown := sortOut(jobs, test.own, test.neighbours)
		assert.Equal(t, name, [][]int{idsOf(ours), idsOf(unknown)}, [][]int{test.ours, test.unknown})
	}
}

func TestAJobWithNoLeaderIsKnownByWhatIsLeftOfIt(t *testing.T) {
	left := proc.Job{ID: 1, Survivors: [][]string{{"timeout", "9", "make"}, {"cc", "a.c"}}}
	shell := proc.Job{ID: 2, Argv: []string{"bash", "-c", "timeout 9 make; true"}}
	for name, test := range map[string]struct {
		jobs       []proc.Job
		neighbours []string
		ours       []int
	}{
		"only ours fits":           {[]proc.Job{left}, []string{"make test"}, []int{1}},
		"a neighbour's fits too":   {[]proc.Job{left}, []string{"timeout 9 make"}, nil},
		"our shell is still there": {[]proc.Job{left, shell}, nil, []int{2}},
	} {
		ours, _ := sortOut(test.jobs, []string{"timeout 9 make; true"}, test.neighbours)
		assert.Equal(t, name, idsOf(ours), test.ours)
	}
}

func TestAHelpersEndCannotPassForThatOfOneOfTwoLikeLeftovers(t *testing.T) {
	left := [][]string{{"sleep", "9"}}
	jobs := []proc.Job{{ID: 1, Survivors: left}, {ID: 2, Argv: []string{"git", "write-tree"}}, {ID: 3, Survivors: left}}
	ours, counted := sortOut(jobs, []string{"sleep 9 &"}, nil)
	assert.Equal(t, "ours, and the counted", [][]int{idsOf(ours), idsOf(counted)}, [][]int{nil, {1, 3}})
}

func idsOf(jobs []proc.Job) (ids []int) {
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

func TestUnknownJobsAreSettledByCounting(t *testing.T) {
	one := make([]proc.Job, 1)
	for name, test := range map[string]struct {
		jobs               unknownJobs
		oursEnded, mayKill bool
	}{
		"ours ended":                        {unknownJobs{missing: 1, ended: 1}, true, true},
		"a neighbour's ended":               {unknownJobs{missing: 1, ended: 1, neighboursExited: 1}, false, true},
		"both ended":                        {unknownJobs{missing: 1, ended: 2, neighboursExited: 1}, true, false},
		"ours left a process":               {unknownJobs{missing: 1, remains: one}, false, true},
		"a helper ended, and ours left one": {unknownJobs{missing: 1, ended: 1, remains: one}, false, true},
		"one of two left a process":         {unknownJobs{missing: 1, ended: 1, remains: one, neighboursExited: 1}, false, false},
		"one of two aborted ones left one":  {unknownJobs{missing: 1, ended: 1, remains: one, neighboursAborted: 1}, false, true},
	} {
		assert.Equal(t, name, []bool{test.jobs.oursHaveEnded(), test.jobs.remainsWereAborted()}, []bool{test.oursEnded, test.mayKill})
	}
}

func TestAStrayEndIsNoProofWhileAJobWithNoLeaderRuns(t *testing.T) {
	oneEnded := unknownJobs{missing: 1, running: 1, ended: 1}
	assert.Equal(t, "beside a shell that still runs", oneEnded.needNoMoreWait(true), true)
	oneEnded.leaderless = []proc.Job{{ID: 7}}
	assert.Equal(t, "beside a job with no leader", oneEnded.needNoMoreWait(true), false)
}
