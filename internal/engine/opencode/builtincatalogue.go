package opencode

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// builtInCatalogue returns as JSON the catalogue that is compiled into the engine's program, which the engine uses until it has fetched one.
// It is nil for a program that has none in a known form, such as a launcher. Each build is searched once, and the result kept in notes.
func builtInCatalogue(program, version, notes string) []byte {
	prefix := fmt.Sprintf("catalogue-%.8x-", sha256.Sum256([]byte(program)))
	note := filepath.Join(notes, fmt.Sprintf("%s%.8x.json", prefix, sha256.Sum256([]byte(version+fileStamp(program)))))
	if text, _, found := readConfig(note); found {
		return text
	}
	file, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	text := findCatalogue(file)
	// If any of this fails, the program is only searched again.
	entries, _ := os.ReadDir(notes)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			_ = os.Remove(filepath.Join(notes, entry.Name()))
		}
	}
	_ = replaceFile(note, text)
	return text
}

// findCatalogue looks for a JavaScript object that starts as in {NAME:{id:"NAME",env:[ and converts it.
func findCatalogue(program io.ReaderAt) []byte {
	const chunkBytes, longestOpening = 1 << 20, 256
	landmark := []byte(`",env:[`)
	opening := regexp.MustCompile(`(?:\(|typeof)(\{)"?[\w.-]+"?:\{id:"[\w.-]+$`)
	chunk := make([]byte, chunkBytes)
	for offset := int64(0); ; offset += chunkBytes - longestOpening {
		length, err := program.ReadAt(chunk, offset)
		position := 0
		for before := range bytes.SplitSeq(chunk[:length], landmark) {
			position += len(before)
			tail := before[max(0, len(before)-longestOpening):]
			match := opening.FindSubmatchIndex(tail)
			if match != nil && position < length {
				start := offset + int64(position-len(tail)+match[2])
				return literalAsJSON(bufio.NewReader(io.NewSectionReader(program, start, maxConfigBytes)))
			}
			position += len(landmark)
		}
		if err != nil {
			return nil
		}
	}
}

// literalAsJSON converts the minified JavaScript object at the start of source. It is nil if that holds anything but plain data.
func literalAsJSON(source *bufio.Reader) []byte {
	var text, word []byte
	depth := 0
	for {
		c, err := source.ReadByte()
		if err != nil {
			return nil
		}
		switch c {
		case '"', '\'', '`':
			var isPlain bool
			text, isPlain = appendQuoted(text, source, c)
			if !isPlain {
				return nil
			}
			continue
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ':', ',':
		default:
			word = append(word, c)
			continue
		}
		text = append(appendWord(text, word, c == ':'), c)
		word = word[:0]
		if depth > 0 {
			continue
		}
		if !json.Valid(text) {
			return nil
		}
		return text
	}
}

// appendWord converts what stands without quotes. Whatever it does not know makes the JSON invalid.
func appendWord(text, word []byte, isKey bool) []byte {
	switch {
	case len(word) == 0:
		return text
	case isKey:
		return append(append(append(text, '"'), word...), '"')
	case string(word) == "!0":
		return append(text, "true"...)
	case string(word) == "!1":
		return append(text, "false"...)
	}
	return append(text, word...)
}

// appendQuoted converts a string whose opening quote has been read.
func appendQuoted(text []byte, source *bufio.Reader, quote byte) (longer []byte, isPlain bool) {
	text = append(text, '"')
	for {
		c, err := source.ReadByte()
		next, _ := source.Peek(1)
		isSubstitution := quote == '`' && c == '$' && string(next) == "{"
		switch {
		// The bundler escapes all that is not ASCII, so such a byte is in an encoding that is not known.
		case err != nil || isSubstitution || c > '~':
			return nil, false
		case c == quote:
			return append(text, '"'), true
		case c == '\\':
			escaped, _ := source.ReadByte() // the next read fails too
			text = appendEscape(text, escaped)
		case c == '"' || c < ' ':
			text = fmt.Appendf(text, `\u%04x`, c)
		default:
			text = append(text, c)
		}
	}
}

func appendEscape(text []byte, escaped byte) []byte {
	switch escaped {
	case 'x':
		return append(text, `\u00`...)
	case '\'', '`', '$':
		return append(text, escaped)
	}
	return append(text, '\\', escaped)
}
