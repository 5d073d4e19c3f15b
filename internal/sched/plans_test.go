package sched

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"pgregory.net/rapid"

	"de-run/internal/testkit/assert"
)

// playPlan plays a scenario whose lines are:
//
//	await CHILD PARENT...
//	withdraw CHILD
//	found|moved PARENT live|ok|failed, where found is the latest child's look
//	pin|unpin PARENT
func playPlan(t *testing.T, d *datadriven.TestData) string {
	standings := map[string]Standing{"live": Undecided, "ok": Succeeded, "failed": Failed}
	plans := NewPlans()
	var play scenario
	var trace strings.Builder
	for line := range strings.SplitSeq(d.Input, "\n") {
		words := strings.Fields(line)
		var effects []Effect
		switch words[0] {
		case "await":
			play.names = append(play.names, words[1])
			effects = plans.Await(ID(len(play.names)-1), words[2:])
		case "withdraw":
			plans.Withdraw(ID(slices.Index(play.names, words[1])))
		case "found":
			effects = plans.Found(ID(len(play.names)-1), words[1], standings[words[2]])
		case "moved":
			effects = plans.Moved(words[1], standings[words[2]])
		case "pin":
			plans.Pin(words[1])
		case "unpin":
			effects = plans.Unpin(words[1])
		default:
			t.Fatalf("a plan has no %s", words[0])
		}
		fmt.Fprintln(&trace, strings.TrimSpace(fmt.Sprintf("%-20s %s", line, play.describe(effects))))
	}
	return trace.String()
}

// planWorld has the truth about the parents, and the looks at them whose results are still on their way.
type planWorld struct {
	t       *rapid.T
	plans   *Plans
	truth   map[string]Standing
	pins    map[string]int
	waiting map[ID][]string
	looks   []look
	lastID  ID
}

// look is made by a child after its Await, and may reach Plans at any later time.
type look struct {
	child    ID
	parent   string
	standing Standing
}

func (w *planWorld) hasFailed(name string) bool { return w.truth[name] == Failed && w.pins[name] == 0 }

func (w *planWorld) mayRun(id ID) bool {
	return !slices.ContainsFunc(w.waiting[id], func(name string) bool { return w.truth[name] != Succeeded })
}

func (w *planWorld) take(effects []Effect) {
	for _, effect := range effects {
		switch e := effect.(type) {
		case Grant:
			if w.waiting[e.ID] == nil || !w.mayRun(e.ID) {
				w.t.Fatalf("%d is granted too early, or twice", e.ID)
			}
			delete(w.waiting, e.ID)
		case GiveUp:
			if !slices.Contains(w.waiting[e.ID], e.Reason.Name) || !w.hasFailed(e.Reason.Name) {
				w.t.Fatalf("%d gives up on %s for no reason", e.ID, e.Reason.Name)
			}
			delete(w.waiting, e.ID)
		}
	}
}

func (w *planWorld) await(parents []string) {
	w.lastID++
	w.waiting[w.lastID] = parents
	w.take(w.plans.Await(w.lastID, parents))
	for _, name := range parents {
		w.looks = append(w.looks, look{child: w.lastID, parent: name, standing: w.truth[name]})
	}
}

func (w *planWorld) deliverLook(i int) {
	delivered := w.looks[i]
	w.looks = slices.Delete(w.looks, i, i+1)
	w.take(w.plans.Found(delivered.child, delivered.parent, delivered.standing))
}

func (w *planWorld) unpin(name string) {
	if w.pins[name] > 0 {
		w.pins[name]--
		w.take(w.plans.Unpin(name))
	}
}

func TestAChildGoesOnExactlyWhenItsParentsAllowIt(t *testing.T) {
	names := []string{"a", "b", "c"}
	parentName := rapid.SampledFrom(names)
	rapid.Check(t, func(t *rapid.T) {
		w := &planWorld{t: t, plans: NewPlans(), truth: map[string]Standing{"a": Undecided, "b": Succeeded, "c": Failed}, pins: map[string]int{}, waiting: map[ID][]string{}}
		t.Repeat(map[string]func(*rapid.T){
			"await": func(t *rapid.T) { w.await(rapid.SliceOfN(parentName, 1, 3).Draw(t, "parents")) },
			"withdraw": func(t *rapid.T) {
				id := ID(rapid.IntRange(0, int(w.lastID)).Draw(t, "child"))
				delete(w.waiting, id)
				w.plans.Withdraw(id)
			},
			"look": func(t *rapid.T) {
				if len(w.looks) > 0 {
					w.deliverLook(rapid.IntRange(0, len(w.looks)-1).Draw(t, "look"))
				}
			},
			"move": func(t *rapid.T) {
				name := parentName.Draw(t, "parent")
				w.truth[name] = rapid.SampledFrom([]Standing{Succeeded, Undecided, Failed}).Draw(t, "standing")
				w.take(w.plans.Moved(name, w.truth[name]))
			},
			"pin": func(t *rapid.T) {
				name := parentName.Draw(t, "parent")
				w.pins[name]++
				w.plans.Pin(name)
			},
			"unpin": func(t *rapid.T) { w.unpin(parentName.Draw(t, "parent")) },
		})
		for len(w.looks) > 0 {
			w.deliverLook(0)
		}
		for _, id := range slices.Sorted(maps.Keys(w.waiting)) {
			if w.mayRun(id) || slices.ContainsFunc(w.waiting[id], w.hasFailed) {
				t.Fatalf("%d waits for nothing", id)
			}
			w.plans.Withdraw(id)
		}
		for _, name := range names {
			for w.pins[name] > 0 {
				w.unpin(name)
			}
		}
		if len(w.plans.parents)+len(w.plans.children) > 0 {
			t.Fatalf("something is remembered after every wait has ended")
		}
	})
}

func TestAPlanCostsInProportionToItsLinks(t *testing.T) {
	for shape, parentsOf := range map[string]func(child, size int) []string{
		"chain":   func(child, _ int) []string { return []string{fmt.Sprint(child)} },
		"fan-out": func(int, int) []string { return []string{"0"} },
		"fan-in": func(child, size int) (parents []string) {
			for i := 0; child == 0 && i < size; i++ {
				parents = append(parents, fmt.Sprint(i))
			}
			return parents
		},
	} {
		cost := func(size int) int {
			plans := NewPlans()
			granted := 0
			for child := range size {
				granted += len(plans.Await(ID(child), parentsOf(child, size)))
			}
			for parent := range size {
				granted += len(plans.Moved(fmt.Sprint(parent), Succeeded))
			}
			assert.Equal(t, shape+": children granted", granted, size)
			return plans.steps
		}
		assert.Equal(t, shape, cost(1000), 10*cost(100))
	}
}
