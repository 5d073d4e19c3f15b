package schema

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// markup holds the patterns of an answer's layout. Each that begins with ^ is tried at one place.
type markup struct {
	fenceOpening, asideOpening, asideClosing *regexp.Regexp
	// lead and tail are all that may share a line with a value that stands alone.
	lead, tail *regexp.Regexp
	// jsonStart tells broken JSON from other text in brackets.
	jsonStart *regexp.Regexp
}

var compiledMarkup = sync.OnceValue(func() *markup {
	const (
		// An aside is the model's thinking, or a tool call written as text.
		asideNames = `think|thinking|thought|reasoning|tool_call|function_calls`
		label      = `(?:here(?: is|'s) )?(?:the |my )?(?:final )?(?:result|answer|json|output)(?: is)?|(?:最终)?(?:结果|答案|输出)(?:如下|是|为)?`
		wrapper    = `(?:final_)?answer|json|result|output|response`
	)
	return &markup{
		fenceOpening: regexp.MustCompile("^[ \t]*(`{3,}|~{3,})[ \t]*([\\w+#.-]*)[^\n`{\\[]*\n"),
		asideOpening: regexp.MustCompile(`^[ \t]*<(` + asideNames + `)>`),
		asideClosing: regexp.MustCompile(`^</(?:` + asideNames + `)>`),
		lead:         regexp.MustCompile(`(?i)^\s*(?:\**(?:` + label + `)\**[:：]?\**\s*)?(?:\*\*|` + "`+(?:json)?" + `\s*|<(?:` + wrapper + `)>\s*|<\|begin_of_box\|>)?$`),
		tail:         regexp.MustCompile(`^\s*(?:\*\*|` + "`+" + `|</(?:` + wrapper + `)>)?[.。]?(?:<\|\w+\|>)*[.。]?[ \t\r]*(?:\n|$)`),
		jsonStart:    regexp.MustCompile(`^(?:\[\s*)*(?:\{\s*(?:["'“]|\w+\s*:|//|$)|\[\s*["'“]|\[[ \t\r]*(?:\n|$))`),
	}
})

// scanner goes through an answer once, from its start.
type scanner struct {
	*markup
	text string
	// at is the place reached, and lineStart that of its line or the end of an aside.
	at, lineStart int
	// bodyStart is where the answer proper begins, after any thinking.
	bodyStart int
	found     []candidate
}

func findCandidates(answer string) []candidate {
	s := &scanner{markup: compiledMarkup(), text: answer}
	for s.at < len(s.text) {
		if s.at == s.lineStart && (s.takeWholeRest() || s.takeFence() || s.skipAside()) {
			continue
		}
		switch s.text[s.at] {
		case '\n':
			s.startLineAt(s.at + 1)
		case '{', '[':
			s.takeBrackets()
		case '<':
			s.passTag()
		default:
			s.at++
		}
	}
	return s.found
}

func (s *scanner) rest() string { return s.text[s.at:] }

func (s *scanner) add(text string, start int, standing standing) {
	isShown := standing != inProse && isOnlyShown(s.text[s.bodyStart:start], text)
	s.found = append(s.found, candidate{text: text, standing: standing, isOnlyShown: isShown})
}

func (s *scanner) startLineAt(place int) {
	s.at = place
	s.lineStart = place
}

// takeWholeRest takes an answer that is nothing but JSON. Only there can a bare number or string be told from prose.
func (s *scanner) takeWholeRest() bool {
	if s.at != s.bodyStart {
		return false
	}
	length, err := decodedLength(s.rest())
	if err != nil || !isBlank(s.rest()[length:]) {
		return false
	}
	s.found = append(s.found, candidate{text: s.rest(), standing: alone})
	s.at = len(s.text)
	return true
}

// skipAside passes over an aside. One that is never closed runs to the end.
func (s *scanner) skipAside() bool {
	opening := s.asideOpening.FindStringSubmatch(s.rest())
	if opening == nil {
		return false
	}
	opensTheAnswer := isBlank(s.text[s.bodyStart:s.at])
	_, after, _ := strings.Cut(s.rest(), "</"+opening[1]+">")
	s.startLineAt(len(s.text) - len(after))
	if opensTheAnswer {
		s.bodyStart = s.at
	}
	return true
}

// passTag forgets all that came before the end of an aside with no start, since some providers cut the opening tag off.
func (s *scanner) passTag() {
	closing := s.asideClosing.FindString(s.rest())
	isQuoted := strings.HasSuffix(s.text[:s.at], "`")
	if closing == "" || isQuoted {
		s.at++
		return
	}
	s.found = nil
	s.startLineAt(s.at + len(closing))
	s.bodyStart = s.at
}

// takeFence passes over a block in any language, or its end would be taken for the start of the next.
func (s *scanner) takeFence() bool {
	opening := s.fenceOpening.FindStringSubmatch(s.rest())
	if opening == nil {
		return false
	}
	start := s.at
	body, length := fenceBody(s.rest()[len(opening[0]):], opening[1])
	s.startLineAt(start + len(opening[0]) + length)
	language := strings.ToLower(opening[2])
	isContainer := strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[")
	mayHoldData := slices.Contains([]string{"", "js", "javascript", "text", "txt", "plaintext"}, language)
	isWholeAnswer := isBlank(s.text[s.bodyStart:start]) && isBlank(s.rest())
	switch {
	case strings.HasPrefix(language, "json"), isWholeAnswer && isContainer && holdsText(body) && isJSON(body):
		s.add(body, start, alone)
	case !mayHoldData || s.isEmptyAmidProse(body, start, s.at):
	case language == "" && isContainer && (isJSON(body) || s.isMeantAsJSON(body)):
		s.add(body, start, alone)
	case isJSON(body):
		s.add(body, start, doubtful)
	}
	return true
}

// fenceBody returns the text up to the marker at the end of a line, and its length with that line. A block that is not closed runs to the end.
func fenceBody(text, marker string) (body string, length int) {
	for line := range strings.Lines(text) {
		trimmed := strings.TrimRight(line, " \t\r\n")
		if strings.HasSuffix(trimmed, marker) {
			lastLine := strings.TrimRight(trimmed, marker[:1])
			return strings.TrimSpace(text[:length+len(lastLine)]), length + len(line)
		}
		length += len(line)
	}
	return strings.TrimSpace(text), length
}

func (s *scanner) takeBrackets() {
	start := s.at
	length, err := decodedLength(s.rest())
	isBroken := err != nil
	if isBroken && !s.isMeantAsJSON(s.rest()) {
		s.at += max(length-1, 1)
		return
	}
	// A broken value is taken whole, or a piece of it could pass for the answer.
	if isBroken {
		length = bracketedLength(s.rest(), s.endOfBrokenValue())
	}
	s.at += length
	text := s.text[start:s.at]
	switch {
	case isIndex(s.text[:start], text):
	case s.standsAlone(text, start, isBroken):
		s.add(text, start, alone)
	default:
		s.add(text, start, inProse)
	}
}

// endOfBrokenValue is the text that ends the value at hand if no bracket does, or "". Half a line of quoted code must not hide the answer below it.
func (s *scanner) endOfBrokenValue() string {
	isInCodeSpan := strings.Count(endOf(s.text[s.lineStart:s.at]), "`")%2 == 1
	switch {
	case s.opensItsLine(s.at):
		return ""
	case isInCodeSpan:
		return "\n"
	}
	return "\n```"
}

// standsAlone is asked of the value that has just been passed.
func (s *scanner) standsAlone(text string, start int, isBroken bool) bool {
	words := compiledPhrases()
	endsItsLine := isBroken || s.tail.MatchString(s.rest())
	if !s.opensItsLine(start) {
		return endsItsLine && holdsText(text) && words.offer.MatchString(endOf(s.text[s.lineStart:start]))
	}
	opensTheAnswer := isBlank(s.text[s.bodyStart:start])
	if endsItsLine {
		isInSentence := !opensTheAnswer && !isBroken && !holdsText(text) && continuesSentence(s.rest())
		return !isInSentence && !s.isEmptyAmidProse(text, start, s.at)
	}
	return opensTheAnswer && holdsText(text) && words.remark.MatchString(s.rest())
}

// isMeantAsJSON looks only at the start of text, so that a flood of brackets is not read again and again.
func (s *scanner) isMeantAsJSON(text string) bool {
	return s.jsonStart.MatchString(text[:min(len(text), 200)])
}

// opensItsLine is false for a value on a line that continues a piece of code.
func (s *scanner) opensItsLine(start int) bool {
	if start-s.lineStart > maxPhraseBytes || !s.lead.MatchString(s.text[s.lineStart:start]) {
		return false
	}
	before := strings.TrimSpace(s.text[s.bodyStart:s.lineStart])
	continuesCode := slices.ContainsFunc([]string{" =", "=>", "(", "[", "{", "},", "],"}, func(ending string) bool { return strings.HasSuffix(before, ending) })
	return !continuesCode
}

// isEmptyAmidProse guards against the worst mistake: a quoted [] that is taken for "nothing found".
func (s *scanner) isEmptyAmidProse(text string, start, end int) bool {
	hasWords := func(text string) bool { return strings.Trim(text, " \t\r\n`*.") != "" }
	before, after := s.text[s.bodyStart:start], s.text[end:]
	isCheckbox := text == "[ ]"
	return isCheckbox || (isEmptyValue(text) && hasWords(before) && hasWords(after) && !isBetweenSentences(before, after))
}

// isIndex is true of the brackets in row["name"].
func isIndex(before, bracketed string) bool {
	if before == "" || bracketed[0] != '[' {
		return false
	}
	last := before[len(before)-1]
	return last == ']' || last == ')' || last == '_' || ('a' <= last && last <= 'z')
}

// decodedLength is the length of the JSON value that text begins with or, with an error, how far text is JSON.
func decodedLength(text string) (int, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(new(json.RawMessage))
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		return int(syntaxErr.Offset), err
	}
	if err != nil {
		return len(text), err
	}
	return int(decoder.InputOffset()), nil
}

// bracketedLength is the length of text up to the bracket that closes its first, or up to stop, or all of it.
func bracketedLength(text, stop string) int {
	depth := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case stop != "" && strings.HasPrefix(text[i:], stop):
			return i
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
