package schema

import (
	"fmt"
	"strings"
	"testing"
)

func TestASchemaThatCannotWorkIsRefused(t *testing.T) {
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#",`
	for name, tc := range map[string]struct{ schema, want string }{
		"anything":                {`{}`, ""},
		"true":                    {`true`, ""},
		"draft 7":                 {`{` + draft7 + `"items":[{"$ref":"#/definitions/a"}],"definitions":{"a":{"type":"string"}}}`, ""},
		"a tree":                  {`{"properties":{"children":{"items":{"$ref":"#"}}}}`, ""},
		"a tree by anchor":        {`{"$anchor":"node","items":{"$ref":"#node"}}`, ""},
		"a tree by its own $id":   {`{"$id":"https://example.invalid/s","items":{"$ref":"https://example.invalid/s"}}`, ""},
		"a definition used twice": {`{"allOf":[{"$ref":"#/$defs/a"},{"$ref":"#/$defs/a"}],"$defs":{"a":{}}}`, ""},
		"keywords as data":        {`{"properties":{"type":{"const":{"type":"x","$ref":"#"}},"$id":{}}}`, ""},

		"not JSON":               {`{`, "unexpected end"},
		"not a schema":           {`[1]`, "cannot unmarshal"},
		"a misspelt type":        {`{"type":"str"}`, "unknown type str"},
		"one in a list":          {`{"properties":{"a":{"type":["string","int"]}}}`, "unknown type int"},
		"one in a rare keyword":  {`{"propertyNames":{"type":"text"}}`, "unknown type text"},
		"a bad pattern":          {`{"pattern":"("}`, "missing closing"},
		"an unknown draft":       {`{"$schema":"http://json-schema.org/draft-04/schema#"}`, "cannot validate version"},
		"a $ref to nothing":      {`{"$ref":"#/$defs/a"}`, `"a"`},
		"a $ref to another file": {`{"$ref":"https://example.invalid/s.json"}`, "no loader"},

		"a circle of one":           {`{"$ref":"#"}`, "circular"},
		"of two":                    {`{"$defs":{"a":{"$ref":"#/$defs/b"},"b":{"not":{"$ref":"#/$defs/a"}}}}`, "circular"},
		"in a property":             {`{"properties":{"a":{"$ref":"#/properties/a"}}}`, "circular"},
		"in a list":                 {`{"items":{"anyOf":[{"$ref":"#/items/anyOf/0"}]}}`, "circular"},
		"in nested definitions":     {`{"$defs":{"a":{"$defs":{"b":{"$ref":"#/$defs/a/$defs/b"}}}}}`, "circular"},
		"with an escaped name":      {`{"$defs":{"a/b c":{"$ref":"#/$defs/a~1b%20c"}}}`, "circular"},
		"by anchor":                 {`{"items":{"$anchor":"a","$ref":"#a"}}`, "circular"},
		"by a draft 7 anchor":       {`{` + draft7 + `"items":{"$id":"#a","not":{"$ref":"#a"}}}`, "circular"},
		"by dynamic anchor":         {`{"items":{"$dynamicAnchor":"a","$dynamicRef":"#a"}}`, "circular"},
		"by the root's $id":         {`{"$id":"https://example.invalid/s","dependentSchemas":{"a":{"$ref":"s"}}}`, "circular"},
		"through a dependency":      {`{` + draft7 + `"dependencies":{"a":{"$ref":"#"}}}`, "circular"},
		"within a schema's own $id": {`{"items":{"$id":"https://example.invalid/i","$ref":"#"}}`, "$id"},
	} {
		t.Run(name, func(t *testing.T) {
			err := Check([]byte(tc.schema))
			if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

func TestSharedDefinitionsAreCheckedOnce(t *testing.T) {
	// Followed naively, these 60 definitions are 2^60 paths.
	defs := `"d60":{}`
	for i := range 60 {
		defs += fmt.Sprintf(`,"d%d":{"anyOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	if err := Check([]byte(`{"$defs":{` + defs + `}}`)); err != nil {
		t.Error(err)
	}
}

func TestTheAnswersJSONIsChosenByItsPlace(t *testing.T) {
	const schema = `{"type":["object","array","integer"],"required":["n"],"properties":{"n":{"type":"integer"}}}`
	// Tildes stand for backticks. With no output, the problem is named.
	for name, tc := range map[string]struct{ answer, output, problem string }{
		"bare":                          {" {\"n\": 1}\n", `{"n":1}`, ""},
		"a scalar":                      {"42", "42", ""},
		"digits and order are kept":     {`{"z":"<&>","n":12345678901234567890}`, `{"z":"<&>","n":12345678901234567890}`, ""},
		"fenced":                        {"Here:\n~~~json\n{\"n\":1}\n~~~\nDone.", `{"n":1}`, ""},
		"fenced with CRLF":              {"Here:\r\n  ~~~JSON\r\n{\"n\":1}\r\n  ~~~\r\n", `{"n":1}`, ""},
		"fenced with no label":          {"Here:\n~~~\n7\n~~~", "7", ""},
		"the last fence":                {"~~~json\n{\"n\":1,\"draft\":true}\n~~~\nNo:\n~~~json\n{\"n\":2}\n~~~", `{"n":2}`, ""},
		"after a fence of code":         {"~~~python\nx = {\"n\": 1000000}\n~~~\nSo:\n~~~json\n{\"n\":2}\n~~~", `{"n":2}`, ""},
		"before a fence of output":      {"~~~json\n{\"n\":2}\n~~~\nThe exit code was:\n~~~\n0\n~~~", `{"n":2}`, ""},
		"a fence in a string":           {"~~~json\n{\"n\":1,\"s\":\"~~~go\\n~~~\"}\n~~~", "{\"n\":1,\"s\":\"```go\\n```\"}", ""},
		"a fence closed on its line":    {"~~~json\n{\"n\":1}~~~", `{"n":1}`, ""},
		"in prose":                      {`As in [1], the result is {"n":1,"s":"}"}.`, `{"n":1,"s":"}"}`, ""},
		"in Chinese prose":              {`结果：{"n":1}。`, `{"n":1}`, ""},
		"beside a link":                 {`See [the long page on counting](docs/n.md): {"n":1}`, `{"n":1}`, ""},
		"none":                          {"It is done.", "", "no JSON found"},
		"empty":                         {"", "", "no JSON found"},
		"wrong":                         {`{"n":"one"}`, "", `want "integer"`},
		"an example, then a wrong one":  {"Like\n~~~json\n{\"n\":1}\n~~~\nMine:\n~~~json\n{\"m\":2}\n~~~", "", "required"},
		"an example, then a broken one": {"Like\n~~~json\n{\"n\":1}\n~~~\nMine:\n~~~json\n// mine\n{\"n\":2}\n~~~", "", "invalid character"},
		"an example, then a cut one":    {"Like\n~~~json\n{\"n\":1}\n~~~\nMine:\n~~~json\n{\"n\":2,", "", "unexpected end"},
		"a piece of a broken one":       {`So {"inner":{"n":1},}`, "", "invalid character"},
		"a piece after a quoted brace":  {`So {"s":"}","inner":{"n":1,"more":2},}`, "", "invalid character"},
		"a piece of a cut one":          {`So {"inner":{"n":1}`, "", "unexpected EOF"},
		"a flood of brackets":           {strings.Repeat("[", 1<<20), "", "exceeded max depth"},
	} {
		t.Run(name, func(t *testing.T) {
			output, problem := Extract(strings.ReplaceAll(tc.answer, "~", "`"), []byte(schema))
			if string(output) != tc.output || (problem == "") != (tc.problem == "") || !strings.Contains(problem, tc.problem) {
				t.Errorf("got %s and %q, want %s and %q", output, problem, tc.output, tc.problem)
			}
		})
	}
}
