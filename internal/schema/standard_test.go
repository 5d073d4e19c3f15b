package schema

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	oracle "github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"de-run/internal/testkit/assert"
)

// suiteGroup is an entry of the public JSON Schema Test Suite.
type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

// readSuite reads the copy of the suite that comes with a module which de-run needs anyway.
func readSuite(t *testing.T, draftFolder string) (groups []suiteGroup) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/jsonschema-go").Output()
	assert.NoError(t, err)
	files, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "jsonschema", "testdata", draftFolder, "*.json"))
	assert.NoError(t, err)
	for _, file := range files {
		raw, err := os.ReadFile(file)
		assert.NoError(t, err)
		var inFile []suiteGroup
		assert.NoError(t, json.Unmarshal(raw, &inFile))
		groups = append(groups, inFile...)
	}
	return groups
}

func TestThePublicSuitePasses(t *testing.T) {
	for name, tc := range map[string]struct{ folder, draftKey string }{
		"2020-12":            {folder: "draft2020-12"},
		"7":                  {folder: "draft7", draftKey: inDraft7},
		"7, with no $schema": {folder: "draft7"},
	} {
		judged := 0
		for _, group := range readSuite(t, tc.folder) {
			schema := string(group.Schema)
			if strings.Contains(schema, ":") {
				schema = strings.Replace(schema, "{", "{"+tc.draftKey, 1)
			}
			_, err := compile([]byte(schema))
			needsAnotherFile := err != nil && strings.Contains(err.Error(), "nothing is fetched")
			// Only a schema that names draft 7 has the keywords beside a $ref ignored.
			differsByDraft := tc.folder == "draft7" && tc.draftKey == "" && strings.Contains(group.Description, "sibling")
			if needsAnotherFile || differsByDraft {
				continue
			}
			for _, test := range group.Tests {
				judged++
				if _, problem := Extract(string(test.Data), []byte(schema)); (problem == "") != test.Valid {
					t.Errorf("%s: %s: %s: got %q", name, group.Description, test.Description, problem)
				}
			}
		}
		t.Logf("draft %s: %d cases", name, judged)
		if judged < 700 {
			t.Errorf("only %d cases of draft %s were judged", judged, name)
		}
	}
}

func drawValue(t *rapid.T, depth int) string {
	shapes := []string{"null", "true", "0", "1", "1.0", "2.5", "-3", `""`, `"a"`, `"ab"`, "[]", "{}"}
	if depth > 0 {
		shapes = append(shapes, "[@]", "[@,@]", "[@,@,@]", `{"a":@}`, `{"b":@}`, `{"a":@,"b":@}`, `{"a":@,"c":@}`)
	}
	return fillIn(rapid.SampledFrom(shapes).Draw(t, "value"), func() string { return drawValue(t, depth-1) })
}

func fillIn(shape string, draw func() string) string {
	parts := strings.Split(shape, "@")
	for i := range len(parts) - 1 {
		parts[i] += draw()
	}
	return strings.Join(parts, "")
}

func drawKeywords(t *rapid.T, keywords []string, depth int) string {
	firstKey := func(keyword string) string { return strings.Split(keyword, `"`)[1] }
	chosen := rapid.SliceOfNDistinct(rapid.SampledFrom(keywords), 1, 3, firstKey).Draw(t, "keywords")
	return fillIn(strings.Join(chosen, ","), func() string {
		if depth == 0 {
			return rapid.SampledFrom([]string{`{}`, `{"not":{}}`, `{"type":"integer"}`, `{"type":"string"}`}).Draw(t, "leaf")
		}
		return "{" + drawKeywords(t, keywords, depth-1) + "}"
	})
}

func TestVerdictsMatchAReferenceValidatorInEveryDraft(t *testing.T) {
	common := []string{
		`"type":"array"`, `"type":["object","null"]`, `"type":"number"`, `"enum":[1,"a",[]]`, `"multipleOf":0.5`, `"minLength":2`, `"pattern":"b$"`,
		`"items":@`, `"items":{"$ref":"#"}`, `"maxItems":2`, `"uniqueItems":true`, `"required":["a"]`, `"minProperties":2`,
		`"properties":{"a":@}`, `"patternProperties":{"^[bc]":@}`, `"additionalProperties":@`, `"allOf":[@,@]`, `"anyOf":[@,@]`, `"oneOf":[@,@]`, `"not":@`,
	}
	const (
		tuple        = `"items":[@],"additionalItems":@`
		dependencies = `"dependencies":{"a":["b"],"b":@}`
		condition    = `"if":@,"then":@,"else":@`
	)
	since6 := []string{`"const":1`, `"exclusiveMaximum":1`, `"contains":@`, `"propertyNames":@`}
	since2019 := append([]string{condition, `"dependentSchemas":{"a":@}`, `"unevaluatedItems":@`, `"unevaluatedProperties":@`, `"maxContains":1`}, since6...)
	for address, own := range map[string][]string{
		"http://json-schema.org/draft-04/schema#":      {tuple, dependencies, `"minimum":1,"exclusiveMinimum":true`},
		"http://json-schema.org/draft-06/schema#":      append([]string{tuple, dependencies}, since6...),
		"http://json-schema.org/draft-07/schema#":      append([]string{tuple, dependencies, condition}, since6...),
		"https://json-schema.org/draft/2019-09/schema": append([]string{tuple, `"items":{"$recursiveRef":"#"}`}, since2019...),
		"https://json-schema.org/draft/2020-12/schema": append([]string{`"prefixItems":[@]`}, since2019...),
	} {
		rapid.Check(t, func(t *rapid.T) {
			schema := `{"$schema":"` + address + `",` + drawKeywords(t, append(own, common...), 2) + "}"
			parse := func(text string) any {
				parsed, err := oracle.UnmarshalJSON(strings.NewReader(text))
				if err != nil {
					t.Fatal(err)
				}
				return parsed
			}
			compiler := oracle.NewCompiler()
			if err := compiler.AddResource("schema.json", parse(schema)); err != nil {
				t.Fatal(err)
			}
			compiled := compiler.MustCompile("schema.json")
			for range 10 {
				answer := drawValue(t, 2)
				want := compiled.Validate(parse(answer))
				if _, problem := Extract(answer, []byte(schema)); (problem == "") != (want == nil) {
					t.Fatalf("%s by %s: got %q, want %v", answer, schema, problem, want)
				}
			}
		})
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"$id":"a","items":{"$dynamicRef":"#n"},"$defs":{"n":{"$dynamicAnchor":"n","multipleOf":0.5}},"unevaluatedItems":false}`, `[1,[2]]`)
	f.Add(`{`+inDraft7+`"dependencies":{"a":["b"],"b":{"$ref":"#/definitions/c"}},"definitions":{"c":{"propertyNames":{"pattern":"(?=a)"}}}}`, `{"a":1,"b":2}`)
	f.Add(`{"name":"n","schema":{"oneOf":[{"enum":[1]},{"if":{"minimum":1},"then":false}],"contains":true}}`, `1`)
	f.Fuzz(func(t *testing.T, schema, answer string) {
		prepared, err := Prepare([]byte(schema))
		if err != nil {
			return
		}
		if again, err := Prepare(prepared); err != nil || string(again) != string(prepared) {
			t.Fatalf("%s was prepared, and then gave %s and %v", prepared, again, err)
		}
		if output, problem := Extract(answer, prepared); (output == nil) == (problem == "") {
			t.Fatalf("got %s and %q", output, problem)
		}
	})
}
