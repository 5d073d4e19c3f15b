package acp

import (
	"fmt"
	"time"
)

// This file says when an agent's silence means something: after its reply, and after a line that could not be read.

// silenceEnds fires when the agent has been silent for long enough. It is nil while any silence is normal.
func (r *round) silenceEnds() <-chan time.Time {
	switch {
	case r.reply != nil:
		return time.After(time.Until(r.heardAt.Add(r.quietBeforeJudging())))
	case r.damagedLine != "":
		return time.After(time.Until(r.heardAt.Add(r.timing.Call)))
	}
	return nil
}

// quietBeforeJudging is how long the agent must have been silent after its reply. The rest of an answer
// can come after the reply, and a part of an answer must not pass for the whole.
func (r *round) quietBeforeJudging() time.Duration {
	switch {
	case r.reply == nil || r.reply.Error != nil || r.isStopping:
		return 0
	case r.hasTrailed, r.transcript.answer() == "" && len(r.denials) == 0:
		return r.timing.CallLag
	// OpenCode may take the end of a cancelled turn for the end of the next.
	case r.followsStop, !r.process.repliesLast():
		return r.timing.EventLag
	}
	return 0
}

// repliesLast reports whether the agent is known to send all of a turn's updates before its reply. OpenCode 1.17 does not wait for them.
func (p *process) repliesLast() bool {
	const firstOrderlyMinor = 19
	var minor int
	_, err := fmt.Sscanf(p.hello.AgentInfo.Version, "1.%d", &minor)
	isOldOpenCode := p.profile.agentName == "OpenCode" && err == nil && minor < firstOrderlyMinor
	return p.profile.agentName != "" && !isOldOpenCode
}

// hasLostTrack reports whether a damaged line may have been the turn's reply, or a request on which the agent now waits.
func (r *round) hasLostTrack() bool {
	return r.damagedLine != "" && r.reply == nil && r.end == nil && time.Since(r.heardAt) >= r.timing.Call
}
