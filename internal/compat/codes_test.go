//go:build unix

package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

type storedFault struct {
	Kind string            `json:"kind"`
	Code string            `json:"code"`
	Args map[string]string `json:"args"`
}

type shownFault struct {
	Error string `json:"error"`
	Hint  string `json:"error_hint"`
}

func TestEveryFaultThatAReleaseStoresStillHasWords(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		// The first fault shows what a code with no hint is given.
		faults := []storedFault{{Kind: "crash", Code: "task.no_such_code"}}
		for line := range strings.Lines(r.read(t, "codes.txt")) {
			words := strings.Fields(line)
			fault := storedFault{Kind: "crash", Code: words[0], Args: map[string]string{}}
			for _, name := range words[1:] {
				fault.Args[name] = "VALUE-OF-" + name
			}
			faults = append(faults, fault)
		}
		u := r.restore(t, today)
		runID := u.storeFailedTasks(faults)
		for _, language := range []string{"en", "zh"} {
			var snapshot struct{ Tasks []shownFault }
			assert.NoError(t, json.Unmarshal([]byte(u.must("DE_RUN_LANG="+language+" de-run status --brief "+runID)), &snapshot))
			assert.Equal(t, "tasks", len(snapshot.Tasks), len(faults))
			for i := 1; i < len(snapshot.Tasks); i++ {
				checkWords(t, language, faults[i], snapshot.Tasks[i], snapshot.Tasks[0].Hint)
			}
		}
	})
}

func checkWords(t *testing.T, language string, fault storedFault, shown shownFault, noHint string) {
	if !isInWords(shown.Error) || !isInWords(shown.Hint) || shown.Hint == noHint {
		t.Errorf("stored tasks hold the code %s, which needs a cause and a hint in %s; it shows as %q", fault.Code, language, shown)
	}
	for name, value := range fault.Args {
		if !strings.Contains(shown.Error+shown.Hint, value) {
			t.Errorf("stored tasks hold the code %s with the value %q, which is no longer shown in %s", fault.Code, name, language)
		}
	}
}

// storeFailedTasks makes a run with a copy of a failed task for each fault.
func (u *user) storeFailedTasks(faults []storedFault) (runID string) {
	const run = "ffffffffffff"
	db := u.open(stateDatabase)
	defer db.Close()
	for i, fault := range faults {
		_, err := db.Exec(`INSERT INTO tasks (id, run_id, n, project, origin, shelf, asking, ends, updated_at, state)
			SELECT ?1, ?2, ?3, project, origin, shelf, asking, ends, updated_at, json_set(state, '$.id', ?1, '$.fault', json(?4))
			FROM tasks WHERE name = 'check-failed'`, fmt.Sprintf("task_%s_%d", run, i+1), "run_"+run, i+1, encodeAll(u.t, fault))
		assert.NoError(u.t, err)
	}
	return "run_" + run
}

// recordCodes reads the catalogue that the binary embeds. A fault is an entry with a hint, and these topics' faults can end a task.
func (r record) recordCodes(t *testing.T, binary string) {
	content, err := os.ReadFile(binary)
	assert.NoError(t, err)
	entry := regexp.MustCompile(`\n  "((?:engine|store|supervisor|task|workspace)\.[a-z_]+)(\.hint)?": (.*)`)
	value := regexp.MustCompile(`\{\{\.(\w+)\}\}`)
	values := map[string][]string{}
	isFault := map[string]bool{}
	for _, found := range entry.FindAllStringSubmatch(string(content), -1) {
		code := found[1]
		if found[2] != "" {
			isFault[code] = true
		}
		for _, name := range value.FindAllStringSubmatch(found[3], -1) {
			// The reader supplies these two.
			if name[1] != "task" && name[1] != "engine" {
				values[code] = append(values[code], name[1])
			}
		}
	}
	var lines strings.Builder
	for _, code := range slices.Sorted(maps.Keys(isFault)) {
		slices.Sort(values[code])
		lines.WriteString(strings.Join(append([]string{code}, slices.Compact(values[code])...), " ") + "\n")
	}
	r.write(t, "codes.txt", lines.String())
}
