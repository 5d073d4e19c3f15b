package product

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// The Python tool's keys and their types, in its order.
const (
	snapshotShape = "run_id:string worker_alive:bool log:string summary:object pending_commands:array tasks:array"
	summaryShape  = "total:int ok:int done:int parallel:int"
	receiptShape  = "task_id:string session_id:%s status:string interrupted:bool queued:int command_id:string"
	taskShape     = "dir:string prompt:string title:string session_id:%s task_id:string status:string actions:object " +
		"total_actions:int tokens:int final_result:string error:%s model:%[1]s model_source:%[1]s round:int history:array " +
		"pending:array updated_at:number error_hint:%[3]s message_id:%s started_at:%s finish:%s completed:bool idle_since:null upstream_status:%[1]s"
	roundShape = "round:int message_id:string prompt:string actions:object total_actions:int tokens:int final_result:string " +
		"error:%s error_hint:%s model:string model_source:string finish:%s started_at:number status:string ended_at:number"
)

type object map[string]json.RawMessage

func typeOf(raw json.RawMessage) string {
	name, found := map[byte]string{'"': "string", '{': "object", '[': "array", 't': "bool", 'f': "bool", 'n': "null"}[raw[0]]
	switch {
	case found:
		return name
	case strings.ContainsAny(string(raw), ".e"):
		return "number"
	}
	return "int"
}

// wantShape checks that an object has the keys, with their types, in their order.
func wantShape(t *testing.T, raw json.RawMessage, shape string) object {
	t.Helper()
	var o object
	assert.NoError(t, json.Unmarshal(raw, &o))
	rest := string(raw)
	for field := range strings.FieldsSeq(shape) {
		key, want, _ := strings.Cut(field, ":")
		if o[key] == nil || typeOf(o[key]) != want && (want != "number" || typeOf(o[key]) != "int") {
			t.Errorf("%s is %s, want %s", key, o[key], want)
		}
		var inOrder bool
		_, rest, inOrder = strings.Cut(rest, `"`+key+`":`)
		if !inOrder {
			t.Fatalf("%s is out of order in %s", key, raw)
		}
	}
	return o
}

func element(t *testing.T, raw json.RawMessage, i int) json.RawMessage {
	t.Helper()
	var list []json.RawMessage
	assert.NoError(t, json.Unmarshal(raw, &list))
	return list[i]
}

func TestJSONHasThePythonToolsKeysAndTypes(t *testing.T) {
	t.Parallel()
	c := shared(t)
	raw := func(code int, args ...string) json.RawMessage {
		return harness.RunJSON[json.RawMessage](c, code, args...)
	}
	taskOf := func(snapshot json.RawMessage, types ...any) object {
		t.Helper()
		s := wantShape(t, snapshot, snapshotShape)
		wantShape(t, s["summary"], summaryShape)
		return wantShape(t, element(t, s["tasks"], 0), fmt.Sprintf(taskShape, types...))
	}
	roundOf := func(task object, i int, types ...any) {
		t.Helper()
		wantShape(t, element(t, task["history"], i), fmt.Sprintf(roundShape, types...))
	}
	queued := []any{"null", "null", "null", "null", "null", "null"}

	running := model.Script(kit.Bash("true"), kit.Reply{Stall: true})
	s := c.Snapshot(0, "--prompt", running.Prompt, "--prompt", "x", "--max-parallel", "1")
	first := s.Tasks[0].TaskID
	second := s.Tasks[1].TaskID
	c.Await(first, func(t api.Task) bool { return *t.Tokens > 0 && t.Finish == nil })
	taskOf(raw(0, "status", first), "string", "null", "null", "string", "number", "null")
	taskOf(raw(0, "status", second), queued...)
	taskOf(raw(124, "wait", second, "--timeout", "0"), queued...)
	taskOf(raw(2, "result", second), queued...)
	wantShape(t, raw(0, "cancel", second), fmt.Sprintf(receiptShape, "null"))
	wantShape(t, raw(0, "send", first, "x", "--queue"), fmt.Sprintf(receiptShape, "string"))
	wantShape(t, raw(0, "send", first, model.Script(kit.Say("done")).Prompt), fmt.Sprintf(receiptShape, "string"))
	task := taskOf(raw(0, "wait", first), "string", "null", "null", "null", "number", "string")
	roundOf(task, 0, "object", "null", "null")
	roundOf(task, 1, "null", "null", "string")

	for _, args := range [][]string{{"--prompt", model.Script(kit.Reply{Status: 401}).Prompt}, {"--prompt", "x", "--model", "mock/nope"}} {
		task = taskOf(raw(1, append(args, "--wait")...), "string", "object", "string", "null", "number", "null")
		wantShape(t, wantShape(t, task["error"], "name:string data:object")["data"], "message:string")
		roundOf(task, 0, "object", "string", "null")
	}
	task = taskOf(raw(1, "--prompt", model.Script(kit.Reply{Text: "a", Finish: "length"}).Prompt, "--wait"), "string", "string", "string", "null", "number", "string")
	roundOf(task, 0, "string", "string", "string")
	out := c.Run(1, "--prompt", model.Script(kit.Reply{Stall: true}).Prompt, "--timeout", "1", "--max-parallel", "9", "--wait", "--json")
	roundOf(taskOf(json.RawMessage(out.Stdout), "string", "string", "string", "null", "number", "null"), 0, "string", "string", "null")
	assert.Contains(t, out.Stderr, "lowered to 6")
	assert.Contains(t, out.Stdout, "{\n  \"run_id\"")

	listing := wantShape(t, raw(0, "list", "--run", s.RunID), "listing:bool active:array attention:array recent:array errors:array summary:object")
	wantShape(t, listing["summary"], "active:int attention:int recent:int total_recent:int")
	wantShape(t, element(t, listing["recent"], 0), fmt.Sprintf(taskShape, "string", "null", "null", "null", "number", "string")+" run_id:string worker_alive:bool")
	models := wantShape(t, raw(0, "models"), "dir:string models:array default_model:string default_source:string")
	wantShape(t, element(t, models["models"], 0), "model:string name:string provider_default:bool")
	wantShape(t, raw(2, "status", "nope"), "error:string error_kind:string error_hint:string")
	empty := private(t)
	assert.Equal(t, "an empty list", harness.RunJSON[api.Listing](empty, 0, "list"),
		api.Listing{Listing: true, Active: []api.Row{}, Attention: []api.Row{}, Recent: []api.Row{}, Inbox: []api.Row{}, Errors: []api.RunError{}})
}
