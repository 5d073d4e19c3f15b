//go:build unix

package compat

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"de-run/internal/testkit/assert"
)

// mcpTool is an entry of tools.json.
type mcpTool struct {
	// ReadOnly is what harnesses grant permission by.
	ReadOnly bool  `json:"read_only"`
	Input    input `json:"input"`
}

// input is a JSON Schema without its descriptions.
type input struct {
	Type       any              `json:"type"`
	Enum       []any            `json:"enum,omitempty"`
	Required   []string         `json:"required,omitempty"`
	Properties map[string]input `json:"properties,omitempty"`
	Items      *input           `json:"items,omitempty"`
}

func (u *user) connect() *sdk.ClientSession {
	client := sdk.NewClient(&sdk.Implementation{Name: "compat"}, nil)
	session, err := client.Connect(u.t.Context(), &sdk.CommandTransport{Command: u.command(u.path("bin/de-run"), "mcp")}, nil)
	assert.NoError(u.t, err)
	return session
}

func (u *user) callTool(name string, arguments json.RawMessage) result {
	session := u.connect()
	defer func() { assert.NoError(u.t, session.Close()) }()
	reply, err := session.CallTool(u.t.Context(), &sdk.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return result{exit: -1, stderr: err.Error()}
	}
	r := result{stdout: encodeAll(u.t, reply.StructuredContent)}
	if reply.IsError {
		r.exit = 1
	}
	return r
}

func (u *user) tools() map[string]mcpTool {
	session := u.connect()
	defer func() { assert.NoError(u.t, session.Close()) }()
	tools := map[string]mcpTool{}
	for listed, err := range session.Tools(u.t.Context(), nil) {
		assert.NoError(u.t, err)
		found := mcpTool{ReadOnly: listed.Annotations != nil && listed.Annotations.ReadOnlyHint}
		assert.NoError(u.t, json.Unmarshal([]byte(encodeAll(u.t, listed.InputSchema)), &found.Input))
		tools[listed.Name] = found
	}
	return tools
}

func TestEveryReleasedToolTakesTheSameInput(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r record) {
		var released map[string]mcpTool
		assert.NoError(t, json.Unmarshal([]byte(r.read(t, "tools.json")), &released))
		tools := newUser(t, today).tools()
		for name, want := range released {
			got, found := tools[name]
			if !found {
				t.Errorf("the released MCP tool %s is gone", name)
				continue
			}
			assert.Equal(t, "whether the MCP tool "+name+" only reads", got.ReadOnly, want.ReadOnly)
			checkInput(t, name, want.Input, got.Input)
		}
	})
}

func checkInput(t *testing.T, path string, want, got input) {
	if !reflect.DeepEqual(got.Type, want.Type) {
		t.Errorf("the released MCP input %s had the type %v, and now has %v", path, want.Type, got.Type)
		return
	}
	dropsAChoice := want.Enum == nil || slices.ContainsFunc(want.Enum, func(choice any) bool { return !slices.Contains(got.Enum, choice) })
	if got.Enum != nil && dropsAChoice {
		t.Errorf("the released MCP input %s now takes only %v", path, got.Enum)
	}
	for _, key := range got.Required {
		if !slices.Contains(want.Required, key) {
			t.Errorf("the MCP input %s.%s is required, which the release's callers do not know", path, key)
		}
	}
	for key, property := range want.Properties {
		if now, found := got.Properties[key]; found {
			checkInput(t, path+"."+key, property, now)
		} else {
			t.Errorf("the released MCP input %s.%s is gone", path, key)
		}
	}
	if want.Items != nil && got.Items != nil {
		checkInput(t, path+"[]", *want.Items, *got.Items)
	}
}

func (r record) recordTools(t *testing.T, binary string) {
	text, err := json.MarshalIndent(newUser(t, binary).tools(), "", " ")
	assert.NoError(t, err)
	r.write(t, "tools.json", string(text)+"\n")
}
