package acp

import (
	"fmt"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

func TestAModelThatTheAgentDoesNotTakeIsNotReportedAsUsed(t *testing.T) {
	for afterwards, wantRefusal := range map[string]bool{"small": true, "large": false, "large-v2": false, "": false} {
		playRound(t, knownAgent, func(a *playedAgent) {
			a.endTurn(stopRefusal)
			<-a.report
			held := a.session.held
			held.settings.model = setting{configID: "model", current: "small", choices: []choice{{value: "small"}, {value: "large"}}}
			result := make(chan error)
			go func() { result <- a.process.setModel(a.t.Context(), held, "large") }()
			a.write(`{"id":%s,"result":{"configOptions":[{"id":"model","currentValue":%q}]}}`, a.sentBy("session/set_config_option")[0].ID, afterwards)
			assert.Equal(t, "refused at "+afterwards, strings.Contains(fmt.Sprint(<-result), "kept"), wantRefusal)
		})
	}
}
