package engine

import (
	"de-run/internal/api"
	"de-run/internal/callerenv"
)

// VariableReader is a Driver that knows which of the caller's variables matter to its engine.
type VariableReader interface {
	// NeededVariables names those by which the engine finds its config, and those that its config for dir names.
	NeededVariables(launch Launch, dir string) []string
	// KeyVariables is the part of the environment in which launches must agree to share a process.
	KeyVariables(launch Launch) api.Env
}

// NeededVariables is empty for a driver that knows of none.
func NeededVariables(driver Driver, launch Launch, dir string) []string {
	if reader, knows := driver.(VariableReader); knows {
		return reader.NeededVariables(launch, dir)
	}
	return nil
}

// KeyVariables is the whole environment for a driver that does not tell.
func KeyVariables(driver Driver, launch Launch) api.Env {
	if reader, knows := driver.(VariableReader); knows {
		return reader.KeyVariables(launch)
	}
	return launch.Env
}

// Narrow leaves in a caller's launch only the variables that the engine gets for a task in dir.
func Narrow(driver Driver, launch Launch, dir string) Launch {
	launch.Env = callerenv.ForEngine(launch.Env, NeededVariables(driver, launch, dir))
	return launch
}

// SkillReader is a Driver whose engine reads skills below a folder that a variable names.
type SkillReader interface {
	SkillFolderVariable() string
}

// SkillFolderVariables has the variable of each driver that is a SkillReader.
func (all Drivers) SkillFolderVariables() (names []string) {
	for _, driver := range all {
		if reader, readsSkills := driver.(SkillReader); readsSkills {
			names = append(names, reader.SkillFolderVariable())
		}
	}
	return names
}
