package schema

import (
	"encoding/json"
	"strings"
	"testing"
)

const (
	several  = "several JSON values"
	notAlone = "no JSON"

	answerSchema = `{"type":["object","array","integer"],"required":["n"],"properties":{"n":{"type":"integer"}}}`
)

// In these answers, ´ stands for a backtick. With no output, the problem is named.
var answers = map[string]struct{ answer, output, problem string }{
	"bare":                         {" {\"n\": 1}\n", `{"n":1}`, ""},
	"a scalar":                     {"42", "42", ""},
	"an empty list":                {"[ ]", "[]", ""},
	"after a BOM":                  {"\ufeff[]", "[]", ""},
	"digits and order are kept":    {`{"z":"<&>","n":12345678901234567890}`, `{"z":"<&>","n":12345678901234567890}`, ""},
	"fenced":                       {"Here:\n´´´json\n{\"n\":1}\n´´´\nDone.", `{"n":1}`, ""},
	"fenced with CRLF":             {"Here:\r\n  ´´´JSON\r\n{\"n\":1}\r\n  ´´´\r\n", `{"n":1}`, ""},
	"fenced with tildes":           {"Here:\n~~~json\n[]\n~~~\nNo bugs.", `[]`, ""},
	"fenced with no label":         {"Here:\n´´´\n7\n´´´", "7", ""},
	"fenced as JavaScript":         {"Here:\n´´´javascript\n{\"n\":1}\n´´´", `{"n":1}`, ""},
	"fenced on one line":           {"´´´json {\"n\":1} ´´´", `{"n":1}`, ""},
	"a fence opened in a sentence": {"Here: ´´´json\n{\"n\":1}\n´´´", `{"n":1}`, ""},
	"a fence closed on its line":   {"´´´json\n{\"n\":1}´´´", `{"n":1}`, ""},
	"after a fence of code":        {"´´´python\nx = {\"n\": 1000000}\n[]\n´´´\nSo:\n´´´json\n{\"n\":2}\n´´´", `{"n":2}`, ""},
	"before a fence of output":     {"´´´json\n{\"n\":2}\n´´´\nThe exit code was:\n´´´\n0\n´´´", `{"n":2}`, ""},
	"a fence in a string":          {"´´´json\n{\"n\":1,\"s\":\"´´´go\\n´´´\"}\n´´´", "{\"n\":1,\"s\":\"```go\\n```\"}", ""},
	"on its own lines":             {"As in [1], argv[0] and [0, 5) show:\n{\n \"n\": 1\n}\nSee [the page](n.md).", `{"n":1}`, ""},
	"an empty list at the end":     {"I found no bugs.\n\n[]", `[]`, ""},
	"an empty list at the start":   {"[]\n\nI found no bugs.", `[]`, ""},
	"after a label":                {`The result is {"n":1,"s":"}"}.`, `{"n":1,"s":"}"}`, ""},
	"after a Chinese label":        {`结果：{"n":1}。`, `{"n":1}`, ""},
	"in tags":                      {`<answer>{"n":1}</answer>`, `{"n":1}`, ""},
	"said twice":                   {"{\"n\":1,\"m\":2}\nAgain:\n´´´json\n{\"m\":2, \"n\":1}\n´´´", `{"n":1,"m":2}`, ""},
	"beside code in prose":         {"´row[\"a\"]´ and ´Item[]´ read {\"port\": 80}.\n´´´json\n[\"x\"]\n´´´", `["x"]`, ""},
	"beside a part of itself":      {"{\"n\":1,\"sub\":{\"n\":2}}\nNote {\"n\":2}.", `{"n":1,"sub":{"n":2}}`, ""},
	"after thinking":               {"<think>Like\n´´´json\n[]\n´´´\n</think>[\"a\"]", `["a"]`, ""},
	"a scalar after thinking":      {"\n<think>3?</think>\n42", `42`, ""},
	"after thinking with no start": {"Perhaps\n[\"b\"]\n</think>\n[\"a\"]", `["a"]`, ""},
	"a think tag in a string":      {"So:\n[\"</think>\",\n\"<think>\"]", `["</think>","<think>"]`, ""},
	"after an offer":               {`Done. Here is the JSON you asked for: {"n":1}`, `{"n":1}`, ""},
	"after a Chinese offer":        {`分析完成，结果如下：["a"]`, `["a"]`, ""},
	"before a remark":              {`{"n":1} Hope this helps!`, `{"n":1}`, ""},
	"before the end of a turn":     {`{"n":1}<|im_end|>`, `{"n":1}`, ""},
	"the whole answer as code":     {"´´´typescript\n{\"n\":1}\n´´´", `{"n":1}`, ""},
	"empty, between sentences":     {"No issues.\n\n[]\n\nAll is well.", `[]`, ""},
	"empty, under a label":         {"Result:\n´´´\n[]\n´´´\nNothing was found.", `[]`, ""},
	"after half a line of code":    {"Line 3 has ´x = [\"a´ only.\n{\"n\":1}", `{"n":1}`, ""},
	"after a lone brace":           {"It has {\"a\" in a string\n´´´json\n{\"n\":1}\n´´´", `{"n":1}`, ""},
	"shown, and then given":        {"For example:\n{\"n\":1}\nAnd so it is:\n{\"n\":1}", `{"n":1}`, ""},

	"only an example":             {"I could not. It would look like:\n´´´json\n[\"a\"]\n´´´", "", "only as an example"},
	"an example on offer":         {`Here is an example of the JSON: {"n":0}`, "", "only as an example"},
	"what a function returns":     {"Two bugs. First, the function returns:\n[]", "", "only as an example"},
	"what one returns in Chinese": {"有两个问题。出错时它返回：\n´´´json\n[]\n´´´", "", "only as an example"},
	"an empty list on offer":      {"Here is the list that it gives: []", "", notAlone},
	"a default":                   {"Two bugs. The default is\n\n´[]´", "", "only as an example"},
	"numbers in a sentence":       {"With the bug,\n[1, 2]\nis printed.", "", notAlone},
	"a bug on offer":              {`Here is the bug: ["a"]`, "", notAlone},
	"the subject of a sentence":   {`["a"] is what it prints.`, "", notAlone},
	"a remark that corrects":      {`{"n":1} Sorry, I meant {"n":2}.`, "", several},
	"the schema itself":           {answerSchema, "", "the schema itself"},
	"none":                        {"It is done.", "", "no JSON found"},
	"empty":                       {"", "", "no JSON found"},
	"wrong":                       {`{"n":"one"}`, "", "want integer"},
	"a type in prose":             {"Two bugs: ´items: Item[]´ is mutated", "", notAlone},
	"a checklist":                 {"To do:\n- [ ] fix a\n* [ ]\n[ ]\nfix b", "", notAlone},
	"an index":                    {"It reads argv[1]", "", notAlone},
	"a footnote":                  {"See below.\n[1] The manual", "", notAlone},
	"an example in a sentence":    {`I could not finish. It would look like this: {"n":0}`, "", notAlone},
	"a quoted empty list":         {"Two bugs. It returns\n´´´\n[]\n´´´\nwhen it fails.", "", notAlone},
	"an empty list in a passage":  {"Two bugs. It returns\n[]\nwhen it fails.", "", notAlone},
	"a line of code":              {"The bug:\nconst items =\n  []", "", notAlone},
	"only code":                   {"The bug:\n´´´ts\n[]\n´´´", "", notAlone},
	"only in thinking":            {"<think>\n[]\n</think>\nThere are two bugs.", "", notAlone},
	"in thinking that is cut":     {"<think>\n´´´json\n[]\n´´´", "", notAlone},
	"in thinking with no start":   {"Say\n[]\n</think>Two bugs.", "", notAlone},
	"in a tool call":              {"<tool_call>\n{\"n\":1}\n</tool_call>", "", notAlone},
	"JSON Lines":                  {"{\"n\":1}\n{\"n\":2}", "", several},
	"lines with commas":           {"{\"n\":1},\n{\"n\":2}", "", notAlone},
	"two on a line":               {`{"n":1} {"n":2}`, "", notAlone},
	"JSON Lines in a fence":       {"´´´json\n{\"n\":1}\n{\"n\":2}\n´´´", "", "after top-level value"},
	"two fences":                  {"´´´json\n{\"n\":1}\n´´´\nOr:\n´´´json\n{\"n\":2}\n´´´", "", several},
	"an example, then prose":      {"Like\n´´´json\n[]\n´´´\nI found [{\"n\":2}] here.", "", several},
	"a correction in prose":       {"{\"n\":1}\nSorry, I meant {\"n\":2}.", "", several},

	"an example, then a wrong one":  {"Like\n´´´json\n{\"n\":1}\n´´´\nMine:\n´´´json\n{\"m\":2}\n´´´", "", several},
	"an example, then a broken one": {"Like\n´´´json\n{\"n\":1}\n´´´\nMine:\n´´´json\n// mine\n{\"n\":2}\n´´´", "", "invalid character"},
	"an example, then a cut one":    {"Like\n´´´json\n{\"n\":1}\n´´´\nMine:\n{\"n\":2,", "", "unexpected end"},
	"a piece of a broken one":       {"{\"s\":\"}\",\"inner\":\n{\"n\":1}\n,}", "", "invalid character"},
	"a piece of a cut one":          {"So [\n{\"n\":1}\n", "", notAlone},
	"a piece of one in JavaScript":  {"{bugs:\n[\"a\"]\n}", "", "invalid character"},
}

func TestTheAnswersJSONStandsAloneAndHasNoRival(t *testing.T) {
	for name, tc := range answers {
		t.Run(name, func(t *testing.T) {
			output, problem := Extract(strings.ReplaceAll(tc.answer, "´", "`"), []byte(answerSchema))
			if string(output) != tc.output || (problem == "") != (tc.problem == "") || !strings.Contains(problem, tc.problem) {
				t.Errorf("got %s and %q, want %s and %q", output, problem, tc.output, tc.problem)
			}
		})
	}
}

// A scan that went back over the text for each of these would not end within the test's time limit.
func TestAFloodOfMarkupIsScannedOnce(t *testing.T) {
	for _, piece := range []string{"[", "[1,", "{", "[] ", "[x\n", "<think>a</think>", "</think>", "```\n", "\n", "<think></think>\n"} {
		if output, _ := Extract(strings.Repeat(piece, 200_000/len(piece))+"x", []byte(`{"required":["n"],"type":"object"}`)); output != nil {
			t.Errorf("%q gave %s", piece, output)
		}
	}
}

func FuzzExtract(f *testing.F) {
	for _, tc := range answers {
		f.Add(strings.ReplaceAll(tc.answer, "´", "`"))
	}
	f.Fuzz(func(t *testing.T, answer string) {
		output, problem := Extract(answer, []byte(`{}`))
		if (output == nil) == (problem == "") || (output != nil && !json.Valid(output)) {
			t.Fatalf("got %s and %q", output, problem)
		}
		// Whatever a string holds, it is never taken for markup.
		quoted, _ := json.Marshal([]string{answer})
		for _, layout := range []string{"@", "Here:\n@\nDone.", "<think>[]</think>\n```json\n@\n```"} {
			if output, problem := Extract(strings.Replace(layout, "@", string(quoted), 1), []byte(`{}`)); string(output) != string(quoted) {
				t.Fatalf("%q in %q gave %s and %q", quoted, layout, output, problem)
			}
		}
		if strings.Contains(answer, "</") {
			return
		}
		if output, _ := Extract("<think>"+answer+"</think>Two bugs.", []byte(`{}`)); output != nil {
			t.Fatalf("%s was taken from the thinking", output)
		}
	})
}
