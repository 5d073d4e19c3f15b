package reply

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// markup is one way to write a block. A start that does not end in a bracket takes a name, up to the next ">".
type markup struct{ start, end string }

var thoughts = []markup{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<seed:think>", "</seed:think>"},
	{"◁think▷", "◁/think▷"},
	{"[THINK]", "[/THINK]"},
}

var calls = []markup{
	{"<tool_call>", "</tool_call>"},
	{"<tool_call ", "</tool_call>"},
	{"<tool_calls>", "</tool_calls>"},
	{"<tool_use>", "</tool_use>"},
	{"<function=", "</function>"},
	{"<function_call>", "</function_call>"},
	{"<function_calls>", "</function_calls>"},
	{"<invoke name=", "</invoke>"},
	{"<minimax:tool_call>", "</minimax:tool_call>"},
	{"<seed:tool_call>", "</seed:tool_call>"},
	{"<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"},
	{"<|tool_call_begin|>", "<|tool_call_end|>"},
	{"<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"},
	{"<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>"},
	{"<｜DSML｜function_calls>", "</｜DSML｜function_calls>"},
	{"<｜DSML｜tool_calls>", "</｜DSML｜tool_calls>"},
	{"<tool_code>", "</tool_code>"},
	{"<|python_tag|>", "<|eom_id|>"},
	{"<|channel|>commentary to=", "<|call|>"},
	{"[TOOL_CALL]", "[/TOOL_CALL]"},
	{"[TOOL_CALLS]", "[/TOOL_CALLS]"},
	// A provider may take the start of a call, and leave its arguments.
	{"<arg_key>", "</arg_value>"},
	{"<parameter=", "</parameter>"},
}

// turnEnds are the tokens that end a model's turn, which a provider may pass on as text.
var turnEnds = []string{"<|observation|>", "<|user|>", "<|assistant|>", "<|endoftext|>", "<|im_end|>", "<|eom_id|>", "<|eot_id|>", "</s>", "<｜end▁of▁sentence｜>"}

// argumentStarts show that a call which has no end is more than a mention of its tag.
var argumentStarts = []string{"<arg_key>", "<arg_value>", "<parameter", `"arguments"`}

// scanner reads a reply once, from its start. A block is passed over whole, since its inside may hold half a fence.
type scanner struct {
	text string
	at   int
	// hasSpeech means that something stands outside all markup, and endsInCall that nothing such follows the last call.
	hasSpeech, hasMarkup, endsInCall bool
	// absent has the texts that were looked for in vain, so that no search is made twice.
	absent map[string]bool
}

func (s *scanner) rest() string { return s.text[s.at:] }

func (s *scanner) scan() {
	s.absent = map[string]bool{}
	for s.at < len(s.text) {
		if s.skipQuotedLines() || s.skipCodeSpan() || s.skipMarkup() {
			continue
		}
		char, size := utf8.DecodeRuneInString(s.rest())
		s.at += size
		switch {
		case unicode.Is(unicode.Cf, char): // it is invisible
			s.hasMarkup = true
		case !unicode.IsSpace(char):
			s.noteSpeech()
		}
	}
}

func (s *scanner) noteSpeech() {
	s.hasSpeech = true
	s.endsInCall = false
}

// find is the position of the next match at or after from, or -1.
func (s *scanner) find(wanted string, from int) int {
	if s.absent[wanted] {
		return -1
	}
	offset := strings.Index(s.text[from:], wanted)
	if offset < 0 {
		s.absent[wanted] = true
		return -1
	}
	return from + offset
}

func (s *scanner) takeLine() string {
	line, _, _ := strings.Cut(s.rest(), "\n")
	s.at = min(s.at+len(line)+1, len(s.text))
	return strings.TrimSpace(line)
}

// skipQuotedLines passes over a code fence, or a line of a block quote.
func (s *scanner) skipQuotedLines() bool {
	if s.at > 0 && s.text[s.at-1] != '\n' {
		return false
	}
	line, _, _ := strings.Cut(s.rest(), "\n")
	line = strings.TrimSpace(line)
	fence := fenceOf(line)
	if fence == "" && !strings.HasPrefix(line, "> ") {
		return false
	}
	s.takeLine()
	isStrayFence := line == fence && strings.TrimSpace(s.rest()) == ""
	if !isStrayFence {
		s.noteSpeech()
	}
	for fence != "" && s.at < len(s.text) {
		line = s.takeLine()
		if strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "" {
			break
		}
	}
	return true
}

// fenceOf is the marks with which a line opens a code fence, or "".
func fenceOf(line string) string {
	for _, mark := range []string{"`", "~"} {
		info := strings.TrimLeft(line, mark)
		length := len(line) - len(info)
		if length >= 3 && !strings.Contains(info, "`") {
			return line[:length]
		}
	}
	return ""
}

// skipCodeSpan passes over code between backticks on one line.
func (s *scanner) skipCodeSpan() bool {
	ticks := s.rest()[:len(s.rest())-len(strings.TrimLeft(s.rest(), "`"))]
	if ticks == "" {
		return false
	}
	s.noteSpeech()
	s.at += len(ticks)
	end := s.find(ticks, s.at)
	if end >= 0 && !strings.Contains(s.text[s.at:end], "\n") {
		s.at = end + len(ticks)
	}
	return true
}

func (s *scanner) skipMarkup() bool {
	char, _ := utf8.DecodeRuneInString(s.rest())
	if !strings.ContainsRune("<[◁", char) {
		return false
	}
	return slices.ContainsFunc(thoughts, s.skipThought) || slices.ContainsFunc(calls, s.skipCall) || slices.ContainsFunc(turnEnds, s.skipToken)
}

func (s *scanner) skipToken(token string) bool {
	if !strings.HasPrefix(s.rest(), token) {
		return false
	}
	s.at += len(token)
	s.hasMarkup = true
	return true
}

// isWordOfSentence reports whether the tag at hand follows a word and a space, as it does when it is only named.
func (s *scanner) isWordOfSentence() bool {
	before, followsSpace := strings.CutSuffix(s.text[:s.at], " ")
	last, _ := utf8.DecodeLastRuneInString(before)
	return followsSpace && (unicode.IsLetter(last) || last == ',' || last == ':')
}

func (s *scanner) skipThought(thought markup) bool {
	// A chat template may write the start of the block itself, so that the reply has only its end.
	if strings.HasPrefix(s.rest(), thought.end) && !s.isWordOfSentence() {
		s.hasSpeech = false
		return s.skipToken(thought.end)
	}
	if !strings.HasPrefix(s.rest(), thought.start) {
		return false
	}
	end := s.find(thought.end, s.at)
	switch {
	case end >= 0:
		s.at = end + len(thought.end)
	case s.hasSpeech, isNamedAsTag(s.rest()[len(thought.start):]):
		return false
	default:
		s.at = len(s.text)
	}
	s.hasMarkup = true
	return true
}

// isNamedAsTag reports whether the text after a tag calls it one.
func isNamedAsTag(after string) bool {
	return slices.ContainsFunc([]string{" tag", " block", "标签", " 标签"}, func(word string) bool { return strings.HasPrefix(after, word) })
}

// isOutline reports whether the block that ends at end only shows its form, in a sentence: <tool_call>...</tool_call>.
func (s *scanner) isOutline(call markup, end int) bool {
	body := strings.TrimPrefix(s.text[s.at:end], call.start)
	return s.isWordOfSentence() && strings.Trim(body, " .…") == ""
}

// isListItem reports whether the tag at hand follows the mark of a list.
func (s *scanner) isListItem() bool {
	return strings.HasSuffix(s.text[:s.at], "\n- ") || strings.HasSuffix(s.text[:s.at], "\n* ")
}

func (s *scanner) skipCall(call markup) bool {
	if !strings.HasPrefix(s.rest(), call.start) {
		return s.endsInCall && s.skipToken(call.end)
	}
	end := s.find(call.end, s.at)
	switch {
	case end >= 0 && s.isOutline(call, end):
		return false
	case end >= 0:
		s.at = end + len(call.end)
	case s.isCutCall(call):
		s.at = len(s.text)
	default:
		return false
	}
	s.endsInCall = true
	return true
}

// maxHeadBytes is how far from its start a call has its name and its first argument.
const maxHeadBytes = 200

// isCutCall tells a call that has no end from a mention of its tag.
func (s *scanner) isCutCall(call markup) bool {
	body := s.rest()[len(call.start):]
	isWhole := len(body) <= maxHeadBytes
	head := body[:min(len(body), maxHeadBytes)]
	takesName := !strings.HasSuffix(call.start, ">") && !strings.HasSuffix(call.start, "]")
	if takesName {
		_, head, _ = strings.Cut(head, ">")
	}
	beforeArguments := head
	for _, start := range argumentStarts {
		beforeArguments, _, _ = strings.Cut(beforeArguments, start)
	}
	words := strings.TrimSpace(head)
	first, _ := utf8.DecodeRuneInString(head)
	startsLine := first == '\n' || first == '\r'
	startsCommand := (first <= unicode.MaxASCII && unicode.IsLetter(first)) || strings.HasPrefix(head, "./")
	isNameAlone := first != ' ' && !strings.ContainsFunc(strings.TrimSpace(beforeArguments), cannotBeInName)
	switch {
	case strings.HasPrefix(words, "{") || strings.HasPrefix(words, "[{"):
		return true
	case beforeArguments != head && isNameAlone:
		return true
	case takesName && (words == "..." || words == "…"):
		return true
	case strings.HasSuffix(words, "。"):
		return false
	// A sentence that only names a tool's tag has a space or a stop after it.
	case takesName && startsCommand:
		return true
	case s.isWordOfSentence(), s.isListItem():
		return false
	case takesName && startsLine:
		return true
	}
	// What is left is a name or a command, straight after the tag.
	followsTag := startsLine || startsCommand
	return words == "" || (followsTag && isWhole && !strings.Contains(words, "\n\n"))
}

func cannotBeInName(char rune) bool {
	isLetterOrDigit := char <= unicode.MaxASCII && (unicode.IsLetter(char) || unicode.IsDigit(char))
	return !isLetterOrDigit && char != '_' && char != '-'
}
