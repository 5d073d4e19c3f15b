package view

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

// DefaultOutputLimit is the most characters of plain output that every harness passes to its model whole.
const DefaultOutputLimit = 8000

// outputSize counts characters, but those of four bytes twice, because some harnesses count bytes or UTF-16.
func outputSize(text string) (size int) {
	for _, c := range text {
		size += runeSize(c)
	}
	return size
}

func runeSize(c rune) int {
	if utf8.RuneLen(c) == utf8.UTFMax {
		return 2
	}
	return 1
}

// prefixWithin is the start of text, up to an outputSize. It ends with a whole line if that loses less than a tenth.
func prefixWithin(text string, maxSize int) string {
	size := 0
	for i, c := range text {
		size += runeSize(c)
		if size <= maxSize {
			continue
		}
		if lineEnd := strings.LastIndexByte(text[:i], '\n'); lineEnd > i*9/10 {
			return text[:lineEnd]
		}
		return text[:i]
	}
	return text
}

// FitsOutput reports whether a text can be printed without a cut.
func (p *Printer) FitsOutput(text string) bool {
	return p.OutputLimit == 0 || outputSize(text) < p.OutputLimit
}

// Truncate cuts the end off output that is over the limit, and says first where the whole of it is saved.
func (p *Printer) Truncate(text string) string { return p.truncateAndSave(text, text) }

// TruncatePatch is Truncate for text that may hold control codes. The output has none, and the saved file is exact.
func (p *Printer) TruncatePatch(patch string) string {
	return p.truncateAndSave(StripControls(patch), patch)
}

func (p *Printer) truncateAndSave(shown, saved string) string {
	if p.FitsOutput(shown) {
		return shown
	}
	notice := p.saveWithNotice(saved)
	return notice + "\n" + prefixWithin(shown, p.OutputLimit-outputSize(notice)-5) + "\n…\n"
}

// TruncateStart is Truncate for short lines of which the last matter most.
func (p *Printer) TruncateStart(text string) string {
	if p.FitsOutput(text) {
		return text
	}
	notice := p.saveWithNotice(text)
	excess := outputSize(notice) + 2 + outputSize(text) - p.OutputLimit
	for excess > 0 && text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		excess -= outputSize(line) + 1
		text = rest
	}
	return notice + "\n" + text
}

// saveWithNotice saves text that is being cut, and returns the line that tells the caller so.
func (p *Printer) saveWithNotice(text string) string {
	sum := sha256.Sum256([]byte(text))
	if path := p.SaveOverflow("", fmt.Sprintf("%x.txt", sum[:6]), text); path != "" {
		return p.Text("view.cut", "size", utf8.RuneCountInString(text), "path", StripControls(path))
	}
	return p.Text("view.cut_no_file", "size", utf8.RuneCountInString(text))
}
