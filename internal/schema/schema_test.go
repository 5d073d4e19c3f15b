package schema

import (
	"fmt"
	"strings"
	"testing"

	"de-run/internal/testkit/assert"
)

const inDraft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`

func TestASchemaThatCannotWorkIsRefused(t *testing.T) {
	for name, tc := range map[string]struct{ schema, want string }{
		"anything":                {`{}`, ""},
		"anything, in a draft":    {`{"$schema":"https://json-schema.org/draft/2020-12/schema"}`, ""},
		"true":                    {`true`, ""},
		"draft 7":                 {`{` + inDraft7 + `"items":[{"$ref":"#/definitions/a"}],"definitions":{"a":{"type":"string"}}}`, ""},
		"a tree":                  {`{"properties":{"children":{"items":{"$ref":"#"}}}}`, ""},
		"a tree by anchor":        {`{"$anchor":"node","items":{"$ref":"#node"}}`, ""},
		"a tree by its own $id":   {`{"$id":"https://example.invalid/s","items":{"$ref":"https://example.invalid/s"}}`, ""},
		"a definition used twice": {`{"allOf":[{"$ref":"#/$defs/a"},{"$ref":"#/$defs/a"}],"$defs":{"a":{}}}`, ""},
		"keywords as data":        {`{"properties":{"type":{"const":{"type":"x","$ref":"#"}},"$id":{}}}`, ""},
		"notes and extensions":    {`{"type":"object","name":"Bug","note":"x","x-kind":"string","properties":{"a":{"description":"any","unit":"s"},"b":{"tsType":"string"}}}`, ""},
		"definitions of its own":  {`{"items":{"$ref":"#/Bug"},"Bug":{"type":"object"}}`, ""},

		"false":                  {`false`, "no answer fits"},
		"not JSON":               {`{`, "unexpected end"},
		"not a schema":           {`[1]`, "got array, want a schema"},
		"a misspelt type":        {`{"type":"str"}`, "unknown type str"},
		"one in a list":          {`{"properties":{"a":{"type":["string","int"]}}}`, "at /properties/a/type: unknown type int"},
		"one in a rare keyword":  {`{"propertyNames":{"type":"text"}}`, "unknown type text"},
		"a limit in zod's words": {`{"type":"integer","max":3}`, "did you mean maximum"},
		"a bad pattern":          {`{"pattern":"("}`, "missing closing"},
		"an unknown draft":       {`{"$schema":"http://json-schema.org/draft-03/schema#"}`, "unknown draft"},
		"a $ref to nothing":      {`{"$ref":"#/$defs/a"}`, "leads nowhere"},
		"a $ref to another file": {`{"$ref":"https://example.invalid/s.json"}`, "nothing is fetched"},
		"required as a flag":     {`{"properties":{"a":{"required":true}}}`, "want array"},
		"a division by zero":     {`{"multipleOf":0}`, "above 0"},
		"no alternative":         {`{"anyOf":[]}`, "empty"},

		"an example":                   {`{"file":"string"}`, "no keyword"},
		"an example that has a title":  {`{"title":"a headline","description":"the details"}`, "no keyword"},
		"an example that has a type":   {`{"type":"string","file":"string"}`, `"file" is no keyword`},
		"an example under items":       {`{"type":"array","items":{"file":"src/a.ts","line":1}}`, `at /items: "file" is no keyword`},
		"an example under properties":  {`{"properties":{"file":"string"}}`, "want a schema"},
		"an example in a wrapper":      {`{"name":"bugs","schema":{"file":"string"}}`, "no keyword"},
		"properties left out":          {`{"type":"object","file":{"type":"string"}}`, `"file" is no keyword`},
		"definitions that none refers": {`{"$defs":{"a":{"type":"string"}}}`, "no keyword"},
		"a misspelt keyword":           {`{"type":"object","reqiured":["a"]}`, `did you mean "required"`},
		"a keyword in another case":    {`{"type":"array","min_items":1}`, `did you mean "minItems"`},

		"a circle of one":           {`{"$ref":"#"}`, "circular"},
		"of two":                    {`{"$defs":{"a":{"$ref":"#/$defs/b"},"b":{"not":{"$ref":"#/$defs/a"}}}}`, "circular"},
		"in a property":             {`{"properties":{"a":{"$ref":"#/properties/a"}}}`, "circular"},
		"in a list":                 {`{"items":{"anyOf":[{"$ref":"#/items/anyOf/0"}]}}`, "circular"},
		"in nested definitions":     {`{"$defs":{"a":{"$defs":{"b":{"$ref":"#/$defs/a/$defs/b"}}}}}`, "circular"},
		"with an escaped name":      {`{"$defs":{"a/b c":{"$ref":"#/$defs/a~1b%20c"}}}`, "circular"},
		"by anchor":                 {`{"items":{"$anchor":"a","$ref":"#a"}}`, "circular"},
		"by a draft 7 anchor":       {`{` + inDraft7 + `"items":{"$id":"#a","not":{"$ref":"#a"}}}`, "circular"},
		"by dynamic anchor":         {`{"items":{"$dynamicAnchor":"a","$dynamicRef":"#a"}}`, "circular"},
		"by the root's $id":         {`{"$id":"https://example.invalid/s","dependentSchemas":{"a":{"$ref":"s"}}}`, "circular"},
		"through a dependency":      {`{` + inDraft7 + `"dependencies":{"a":{"$ref":"#"}}}`, "circular"},
		"within a schema's own $id": {`{"items":{"$id":"https://example.invalid/i","$ref":"#"}}`, "circular"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Prepare([]byte(tc.schema))
			if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestAProvidersWrapperIsTakenOff(t *testing.T) {
	const inner = `{"type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"integer"}}}`
	for _, wrapper := range []string{
		`%s`,
		`{"name":"bugs","strict":true,"schema":%s}`,
		`{"type":"json_schema","json_schema":{"name":"bugs","schema":%s}}`,
		`{"type":"function","function":{"name":"report","description":"d","parameters":%s}}`,
		`{"name":"report","input_schema":%s}`,
	} {
		wrapped := fmt.Appendf(nil, wrapper, inner)
		prepared, err := Prepare(wrapped)
		assert.NoError(t, err)
		assert.Equal(t, wrapper, string(prepared), inner)
		// An older release stored the wrapper.
		_, problem := Extract(`["a"]`, wrapped)
		assert.Equal(t, wrapper, problem, "at /0: got string, want integer")
	}
}

func TestEachDraftAndDialectIsJudged(t *testing.T) {
	for name, tc := range map[string]struct{ schema, good, bad string }{
		"a tuple with no draft":      {`{"items":[{"type":"integer"}],"additionalItems":false}`, `[1]`, `[1,2]`},
		"dependencies with no draft": {`{"dependencies":{"a":["b"],"c":{"required":["d"]}}}`, `{"a":1,"b":2}`, `{"c":1}`},
		"a newer keyword in draft 7": {`{` + inDraft7 + `"prefixItems":[{"type":"integer"}]}`, `[1,"a"]`, `["a"]`},
		"cents":                      {`{"multipleOf":0.01}`, `19.99`, `19.999`},
		"large integers":             {`{"maximum":9007199254740992}`, `9007199254740992`, `9007199254740993`},
		"Chinese by its code":        {`{"pattern":"^[\\u4e00-\\u9fa5]+$"}`, `"鸿蒙"`, `"os"`},
		"Chinese by its script":      {`{"pattern":"^(?!的)\\p{Han}+\\-?$"}`, `"鸿蒙"`, `"的确"`},
		"a lookahead":                {`{"pattern":"^(?=.*\\d)\\w+$"}`, `"a1"`, `"a1\n"`},
		"a lookahead in a key":       {`{"patternProperties":{"^(?!x)":{"type":"null"}}}`, `{"x":1}`, `{"y":1}`},
		"Go's own flags":             {`{"pattern":"(?i)^ok$"}`, `"OK"`, `"no"`},
		"draft 4":                    {`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, `2`, `1`},
		"draft 4's id":               {`{"$schema":"http://json-schema.org/draft-04/schema","items":{"$ref":"#n"},"definitions":{"n":{"id":"#n","type":"null"}}}`, `[null]`, `[1]`},
		"draft 6":                    {`{"$schema":"http://json-schema.org/draft-06/schema#","exclusiveMinimum":1}`, `2`, `1`},
		"draft 7 with no #":          {`{"$schema":"https://json-schema.org/draft-07/schema","const":null}`, `null`, `0`},
		"draft 2019-09":              {`{"$schema":"https://json-schema.org/draft/2019-09/schema","$recursiveAnchor":true,"type":"array","items":{"$recursiveRef":"#"}}`, `[[]]`, `[[1]]`},
		"a key given twice":          {`{"properties":{"n":{"type":"integer"}}}`, `{"n":1,"n":1}`, `{"n":"one","n":1}`},
		"a huge exponent":            {`{"type":"number"}`, `1e300`, `1e999999999`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Prepare([]byte(tc.schema))
			assert.NoError(t, err)
			output, problem := Extract(tc.good, []byte(tc.schema))
			assert.Equal(t, "output, with the problem "+problem, string(output), tc.good)
			if output, problem = Extract(tc.bad, []byte(tc.schema)); output != nil || problem == "" {
				t.Errorf("%s fits", tc.bad)
			}
		})
	}
}

func TestAProblemNamesSeveralViolationsByPlace(t *testing.T) {
	const schema = `{"items":{"required":["file"],"properties":{"level":{"enum":["low","high"]}}}}`
	_, problem := Extract(`[{"file":"a","level":"mid"},{}]`, []byte(schema))
	assert.Equal(t, "problem", problem, `at /0/level: got "mid", want one of ["low","high"]; at /1: the required key "file" is missing`)
}

// Judged naively, each of these takes 2^60 steps or more.
func TestSharedRulesAreJudgedOnce(t *testing.T) {
	definitions := `"d60":{"type":"null"}`
	for i := range 60 {
		definitions += fmt.Sprintf(`,"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	nested := func(leaf string) string { return strings.Repeat("[", 200) + leaf + strings.Repeat("]", 200) }
	for schema, answer := range map[string]func(string) string{
		`{"$ref":"#/$defs/d0","$defs":{` + definitions + `}}`:                                                        func(leaf string) string { return leaf },
		`{"anyOf":[{"type":"null"},{"type":"array","items":{"$ref":"#"}},{"type":"array","contains":{"$ref":"#"}}]}`: nested,
	} {
		_, problem := Extract(answer("null"), []byte(schema))
		assert.Equal(t, "problem of a true answer", problem, "")
		_, problem = Extract(answer("1"), []byte(schema))
		assert.Contains(t, problem, "fits none")
	}
}

func TestJudgingStopsAtItsLimits(t *testing.T) {
	manyRules := strings.Repeat(`{"type":"integer"},`, 2000) + "true"
	for name, tc := range map[string]struct{ schema, answer, want string }{
		// Under "not", a rule that gave up must not pass for one that did not fit.
		"steps":   {`{"not":{"items":{"allOf":[` + manyRules + `]}}}`, "[" + strings.Repeat("1,", 2000) + "1]", "too large"},
		"depth":   {`{"items":{"$ref":"#"}}`, strings.Repeat("[", 9000) + strings.Repeat("]", 9000), "too deep"},
		"pattern": {`{"not":{"pattern":"^(?=a)(a|aa|a*a)+\\1b$"}}`, `"` + strings.Repeat("a", 200) + `cb"`, "takes too long"},
		"size":    {`{}`, `"` + strings.Repeat("a", maxAnswerBytes) + `"`, "larger than"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, problem := Extract(tc.answer, []byte(tc.schema))
			assert.Contains(t, problem, tc.want)
		})
	}
}
