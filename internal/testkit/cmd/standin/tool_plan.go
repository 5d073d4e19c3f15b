package main

import (
	"context"
	"net/http"
	"slices"
)

const agentPlan = "plan"

// planTools ask the user's leave to change agents. Only DevEco has the way into the plan agent.
func (r *round) planTools() []tool {
	if r.agent.Name == agentPlan {
		return []tool{switchAgentTool("plan_exit", "build")}
	}
	if r.engine.product.isDevEco() && r.session.ParentID == "" {
		return []tool{switchAgentTool("plan_enter", agentPlan)}
	}
	return nil
}

// switchAgentTool takes any answer but exactly "No" for a yes, as the real tools do.
func switchAgentTool(name, agentName string) tool {
	return tool{name: name, permission: name, run: func(ctx context.Context, c call) (string, error) {
		q := question{Question: "Would you like to switch to the " + agentName + " agent?", Custom: new(false), Options: []option{{"Yes"}, {"No"}}}
		got, err := c.ask(ctx, ask{kind: askQuestion, Questions: []question{q}})
		if err != nil {
			return "", err
		}
		if got.Reply == replyReject || slices.Equal(slices.Concat(got.Answers...), []string{"No"}) {
			return "", errRejected
		}
		r := c.round
		r.agent, _ = r.instance.agent(agentName) // both agents are built in
		r.rules = slices.Concat(r.agent.Permission, r.session.Permission)
		r.tools = r.offeredTools(ctx)
		return "User approved switching to " + agentName + " agent.", nil
	}}
}

// builtInRules are what an agent adds to the default rules.
func builtInRules(agentName string) ruleset {
	if agentName == agentPlan {
		return ruleset{always("edit", actionDeny), always("bash", actionDeny)}
	}
	return nil
}

func (s *server) rejectQuestion(_ http.ResponseWriter, r *http.Request) (any, error) {
	if !s.engine.asks.answer(askQuestion, directory(r), r.PathValue("id"), answer{Reply: replyReject}) {
		return nil, bareStatus(http.StatusNotFound)
	}
	return true, nil
}
