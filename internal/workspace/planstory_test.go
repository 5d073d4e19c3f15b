package workspace

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"de-run/internal/testkit/assert"
)

var planStories = flag.Int("plan-stories", 2, "how many stories of a plan to draw")

// planStory is a plan whose work never truly conflicts, and a caller who handles it in any order.
// Each task makes files, and rewrites those of earlier tasks that no other has taken over.
type planStory struct {
	checkout
	random *rand.Rand
	tasks  []planTask
	// want is the caller's files with all of the work, and lastWriter the task that may write each next.
	want       files
	lastWriter map[string]string
}

func TestAPlanArrivesWholeWhateverTheCallerDoes(t *testing.T) {
	t.Parallel()
	for seed := range *planStories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := &planStory{checkout: newRepo(t, files{"mine": ten}), random: rand.New(rand.NewPCG(uint64(seed), 0))}
			s.want = files{"mine": ten}
			s.lastWriter = map[string]string{}
			s.addTask()
			for step := range 14 {
				s.takeStep(step)
			}
			for _, place := range s.random.Perm(len(s.tasks)) {
				t.Log("last apply of", place)
				applyCleanly(t, s.tasks[place].Space)
			}
			assert.Equal(t, "files", s.read(), s.want)
			for _, task := range s.tasks {
				assert.Equal(t, "the work of "+task.TaskID, task.Work(), WorkApplied)
			}
		})
	}
}

func (s *planStory) takeStep(step int) {
	task := s.tasks[s.random.IntN(len(s.tasks))]
	switch s.random.IntN(9) {
	case 0, 1, 2:
		s.addTask()
	case 3, 4:
		s.t.Log("apply", task.TaskID)
		applyCleanly(s.t, task.Space)
	case 5:
		s.undo(task)
	case 6:
		s.t.Log("sync", task.TaskID)
		assert.Equal(s.t, "conflicts", syncCopy(s.t, task.Space).Conflicts, nil)
	case 7:
		s.t.Log("continue", task.TaskID)
		s.work(task, files{fmt.Sprint(task.TaskID, "-", step): "later\n"})
	case 8:
		s.want["mine"] += fmt.Sprintln(step)
		s.write(files{"mine": s.want["mine"]})
	}
}

// undo leaves a task alone if work that has since been started builds on its being applied.
func (s *planStory) undo(task planTask) {
	if task.TaskID != s.tasks[len(s.tasks)-1].TaskID {
		return
	}
	outcome, err := task.Undo(s.t.Context())
	s.t.Log("undo", task.TaskID, outcome.Done, err)
	assert.NoError(s.t, err)
}

func (s *planStory) addTask() {
	name := fmt.Sprint("t", len(s.tasks))
	changes := files{name: name + "\n"}
	var parents []planTask
	for _, parent := range s.tasks {
		if s.random.IntN(2) == 0 {
			continue
		}
		parents = append(parents, parent)
		s.t.Log(name, "comes after", parent.TaskID)
		for file, writer := range s.lastWriter {
			if writer == parent.TaskID {
				changes[file] = name + "\n"
			}
		}
	}
	task, err := s.tryAfter(name, parents...)
	assert.NoError(s.t, err)
	s.tasks = append(s.tasks, task)
	s.work(task, changes)
}

func (s *planStory) work(task planTask, changes files) {
	task.round(changes)
	maps.Copy(s.want, changes)
	for file := range changes {
		s.lastWriter[file] = task.TaskID
	}
}
