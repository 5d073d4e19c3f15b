package task

import (
	"cmp"
	"maps"
	"time"

	"de-run/internal/api"
)

// meansSpentQuota reports whether the engine's next try is not worth waiting for.
func (m *machine) meansSpentQuota(retry *Retry) bool {
	return retry != nil && (retry.QuotaSpent || m.isFarOff(api.Time(retry.Next)))
}

func (m *machine) isFarOff(nextTry time.Time) bool {
	return nextTry.Sub(m.now) > m.timing.LongestNextTry
}

// stopOnSpentQuota stops a round that the engine would go on trying. The fault is made now, since the stop erases its cause.
func (m *machine) stopOnSpentQuota(retry *Retry) {
	if m.isStopping() {
		return
	}
	m.stopJob(byQuota)
	// A child session may have a model of its own.
	model := cmp.Or(retry.Model, m.Round.Model)
	m.Round.Fault = m.markSpent(api.Fail(api.KindQuota, "engine.quota", "cause", api.Clip(retry.Message, 300)), model, api.Time(retry.Next))
}

// faultOfRound is the error that ended the round, as a spent quota if it amounts to one.
func (m *machine) faultOfRound() *api.Fault {
	report := &m.Round.Report
	isSpent := report.Fault.Kind == api.KindQuota || report.Transient && m.isFarOff(report.NextTry)
	// What recovery reads may be from long ago.
	if !isSpent || m.Stage == Recovering {
		return report.Fault
	}
	return m.markSpent(report.Fault, m.Round.Model, report.NextTry)
}

// markSpent tells the other tasks of a spent quota, and returns this task's fault.
func (m *machine) markSpent(failure *api.Fault, model string, nextTry time.Time) *api.Fault {
	fault := api.Fail(api.KindQuota, "engine.quota", "model", model)
	maps.Copy(fault.Args, failure.Args)
	fault.Engine = failure.Engine
	until := m.now.Add(m.timing.QuotaWithNoTime)
	// A try that comes soon is the engine's own idea, and says nothing of when the quota resets.
	if m.isFarOff(nextTry) {
		until = nextTry
		fault.Args["until"] = nextTry.In(m.now.Location()).Format(time.RFC3339)
	}
	unsent := api.Fail(api.KindQuota, "task.quota_unsent", "model", model, "cause", fault)
	m.emit(MarkSpent{Model: model, Until: until, Fault: unsent})
	return fault
}
