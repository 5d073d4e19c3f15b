package supervisor

import (
	"maps"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/home"
)

// rationsOf lays DE_RUN_RATE over what the drivers know. A given rate of requests leaves a limit on sessions as it is.
func rationsOf(config Config) api.Rations {
	rations := api.Rations{}
	for _, driver := range config.Drivers {
		if knower, knows := driver.(engine.RationKnower); knows {
			maps.Copy(rations, knower.Rations())
		}
	}
	for provider, given := range home.RationsOf(config.Env) {
		if !given.IsOff {
			given.NewSessions = rations[provider].NewSessions
		}
		rations[provider] = given
	}
	return rations
}

// notesOnRate tells a caller that its DE_RUN_RATE is not the one in force.
func (s *supervisor) notesOnRate(env api.Env) []api.Message {
	callers := home.RateText(env)
	if callers == s.rateText {
		return nil
	}
	return []api.Message{api.NewMessage("rate.differs", "callers", callers, "supervisors", s.rateText)}
}

func asksForRound(command api.Command) bool {
	return command.Verb == api.Send || command.Verb == api.Queue || command.Verb == api.Retry
}
