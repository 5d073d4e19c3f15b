package reply

import (
	"strings"
	"testing"
)

const glmCall = "<tool_call>read<arg_key>filePath</arg_key><arg_value>a.go</arg_value></tool_call>"

// In these replies ´ stands for a backtick.
var replies = map[Kind][]string{
	WrittenCall: {
		glmCall,
		"Let me look." + glmCall + "\n",
		"I will read it: " + glmCall,
		"我先看看文件。\r\n" + glmCall + "\r\n" + glmCall + "<|observation|>",
		"<think>Read first.</think>\n" + glmCall,
		glmCall + "\n<think>Now I wait.</think>",
		glmCall + "</think>",
		glmCall + "</s>",
		"´´´go\nx := 1\n´´´\nNow the test, and a lone ´.\n" + glmCall,
		"<tool_call>write<arg_key>content</arg_key><arg_value>\n´´´go\n</arg_value></tool_call>",
		"<tool_call>write<arg_key>content</arg_key><arg_value>one\n\ntwo, and it is cut",
		"Next I run <tool_call>bash\n<arg_key>command",
		"Reading.\n<tool_call>",
		"read\n<arg_key>filePath</arg_key>\n<arg_value>a.go</arg_value>\n</tool_call>",
		"<tool_call>\n{\"name\": \"bash\", \"arguments\": {\"command\": \"ls\"}}\n</tool_call>",
		"<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>",
		"Running. <function=bash>{\"command\": \"ls\"}",
		"Running.\n<function=bash>ls -la",
		"Running.\n<function=bash>\n<parameter=command>ls",
		"<invoke name=\"bash\">\n  <parameter name=\"command\">ls</parameter>\n</invoke>",
		"<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0<|tool_call_end|><|tool_calls_section_end|>",
		glmCall + "\n´´´",
		"<tool_call>...</tool_call>",
		"<function=bash>...",
		"I will run <function=bash>...",
		"I will run: <function=bash>./test.sh",
		"<function=bash>\ncd app\n\nmake",
		"<tool_code>print(ls())</tool_code>",
		"<|python_tag|>{\"name\": \"bash\"}",
		"<|channel|>commentary to=functions.bash<|message|>{}<|call|>",
		"[TOOL_CALLS][{\"name\": \"bash\"}]",
	},
	OnlyThought: {
		"<think>The user wants a review.</think>",
		"\ufeff\n<think>a</think>\n\n<thinking>b</thinking>\n",
		"<think>It is cut\n\nin the middle",
		"<think>\n´´´\nhalf a fence</think>",
		"<think>I could call " + glmCall + "</think>",
		"The template wrote the start.\n</think>",
		"So I am done.</think>",
		"<|im_end|>",
		"<reasoning>Where to begin?</reasoning>",
		"\u200b",
	},
	Answer: {
		"Done.",
		"42",
		"a < b, and [x] is done",
		"<think>Easy.</think>Done.",
		"Easy.</think>\nDone.",
		"Done.\n<think>Was that all?</think>",
		"Done.<|im_end|>",
		"<think>" + glmCall + "</think>It is not needed.",
		"GLM writes:\n´´´\n" + glmCall + "\n´´´",
		"1. Like this:\n   ~~~xml\n   " + glmCall + "\n   ~~~\n",
		"´´´´md\n´´´\n" + glmCall + "\n´´´\n" + glmCall + "\n´´´´",
		"´´´\n" + glmCall,
		"´´´\n<think>x</think>\n´´´",
		"It writes ´" + glmCall + "´",
		"The log says:\n> " + glmCall,
		"It wrote " + glmCall + ", which the parser drops.",
		glmCall + "\n\nThat line is the bug.",
		"The parser ignores <tool_call> and <function=bash> tags.",
		"<tool_call> is the tag that it drops.",
		"解析器忽略了<tool_call>标签。",
		"It needs <tool_call>, <arg_key> and <arg_value>.",
		"The tag that it drops is <tool_call>",
		"What is missing is </tool_call>",
		"What is missing is </think>",
		"It never closes <think> at all",
		"It now handles <tool_call>...</tool_call>",
		"格式是 <tool_call>…</tool_call>",
		"Known tags:\n- <think>\n- <tool_call>",
		"It drops <function=bash>\n\nThat is the bug.",
		"<think> tags are now stripped.",
		"解析器会丢弃<tool_call>tag，已修复。",
		"<div><p>markup of another kind</p></div>",
		`{"sample": "<tool_call>read<arg_key>filePath"}`,
	},
}

func TestKindOf(t *testing.T) {
	for want, texts := range replies {
		for _, text := range texts {
			if got := KindOf(strings.ReplaceAll(text, "´", "`")); got != want {
				t.Errorf("%q is of kind %d, want %d", text, got, want)
			}
		}
	}
}

func TestABareCallNamesAToolAndNothingElse(t *testing.T) {
	for text, want := range map[string]bool{
		`{"name": "bash", "arguments": {"command": "ls"}}`:     true,
		`{"name": "read", "parameters": {}}`:                   true,
		`{"name": "add", "arguments": ["a", "b"]}`:             false,
		`{"name": "bash", "arguments": [], "line": 3}`:         false,
		`{"name": "bash", "version": 5}`:                       false,
		"Let me look.\n" + `{"tool": "bash", "arguments": {}}`: true,
		`It logs {"name": "bash", "arguments": {}}`:            false,
		"bash": false,

		`{"type":"function","name":"bash","parameters":{"command":"ls"}}`:          true,
		`{"id":"1","type":"function","function":{"name":"bash","arguments":"{}"}}`: true,
		`[{"name":"bash","arguments":{}},{"name":"read","arguments":{}}]`:          true,
		"Running:\n{\n  \"name\": \"bash\",\n  \"arguments\": {}\n}":               true,
		`[{"name":"bash","arguments":{}},{"name":"mine","arguments":{}}]`:          false,
		`{"id":1,"name":"read","parameters":["path"],"returns":"text"}`:            false,
		"{\n  \"name\": \"bash\",\n  \"arguments\": {}\n}\nis what it sends.":      false,
		`{"type":"method","name":"list","parameters":[]}`:                          false,
		"[]": false,
	} {
		if IsBareCall(text) != want {
			t.Errorf("%s is a call: %t", text, !want)
		}
	}
}

// A search that starts again at each piece would take hours here.
func TestAHugeReplyIsReadOnce(t *testing.T) {
	for _, piece := range []string{"a <tool_call> ", "a <think> ", "` ", "<", "a <function= "} {
		if got := KindOf(strings.Repeat(piece, 100_000) + "and so on."); got != Answer {
			t.Errorf("many of %q are of kind %d", piece, got)
		}
	}
}

func FuzzWhatStandsInAFenceIsAnAnswer(f *testing.F) {
	for _, texts := range replies {
		for _, text := range texts {
			f.Add(strings.ReplaceAll(text, "´", "`"))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		KindOf(text) // must not panic
		fence := strings.Repeat("`", strings.Count(text, "`")+3)
		if got := KindOf(fence + "\n" + text + "\n" + fence); got != Answer {
			t.Errorf("%q in a fence is of kind %d", text, got)
		}
	})
}
