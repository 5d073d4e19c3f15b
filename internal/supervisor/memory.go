package supervisor

import (
	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/proc"
)

// memoryBudgetMB leaves half of the memory to builds, checks and the user, unless DE_RUN_MEMORY says otherwise.
func memoryBudgetMB(env api.Env) int {
	chosen, _ := home.MemoryBudgetOf(env) // reading the settings has refused a bad value
	if chosen > 0 {
		return chosen
	}
	return int(proc.UsableMemory() / 2 >> 20)
}

// notesOnMemory tells a caller whose DE_RUN_MEMORY is not the one in force.
func (s *supervisor) notesOnMemory(env api.Env) []api.Message {
	chosen, _ := home.MemoryBudgetOf(env) // the caller has refused a bad value
	inForce := s.Pool.MemoryBudgetMB()
	if chosen == 0 || chosen == inForce {
		return nil
	}
	return []api.Message{api.NewMessage("supervisor.other_memory", "budget", inForce)}
}
