package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is what stands round one place in a command.
type quoting int

const (
	// unknownQuoting is a place that is read twice or by rules of its own, such as a here-document or the program of sh -c.
	unknownQuoting quoting = iota
	noQuotes
	singleQuotes
	doubleQuotes
)

func posixWithItem(command string, item Item) (string, bool) {
	offsets := placeholderOffsets(command)
	// %% is as long as {}, and is neither a keyword nor a part of a variable's name.
	masked := []byte(command)
	for _, offset := range offsets {
		copy(masked[offset:], "%%")
	}
	file, err := parse(string(masked))
	var filled strings.Builder
	done := 0
	for _, offset := range offsets {
		around := unknownQuoting
		if err == nil {
			around = quotingAt(file, uint(offset))
		}
		if around == unknownQuoting && !item.isPlain() {
			return command, false
		}
		text := item.Text
		if item.wouldPassForOption(command[:offset]) {
			text = "./" + text
		}
		filled.WriteString(command[done:offset] + quoteWithin(around, command[:offset], text))
		done = offset + len(Placeholder)
	}
	return filled.String() + command[done:], true
}

// placeholderOffsets passes over \{} and ${}, where text would take on the meaning of the sign before it.
func placeholderOffsets(command string) (offsets []int) {
	for i := 0; i < len(command); i++ {
		switch {
		case command[i] == '\\', strings.HasPrefix(command[i:], "${"):
			i++
		case strings.HasPrefix(command[i:], Placeholder):
			offsets = append(offsets, i)
		}
	}
	return offsets
}

func quoteWithin(around quoting, before, text string) string {
	switch around {
	case noQuotes:
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	case singleQuotes:
		return strings.ReplaceAll(text, "'", `'\''`)
	case doubleQuotes:
		escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text)
		if endsInVariable(before) {
			return `""` + escaped
		}
		return escaped
	}
	return text
}

// endsInVariable reports whether letters after the text would lengthen a variable's name.
func endsInVariable(text string) bool {
	isOfName := func(c rune) bool {
		return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
	}
	return strings.HasSuffix(strings.TrimRightFunc(text, isOfName), "$")
}

func quotingAt(file *syntax.File, offset uint) quoting {
	found := unknownQuoting
	var path []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			path = path[:len(path)-1]
			return true
		}
		path = append(path, node)
		switch node.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			if node.Pos().Offset() <= offset && offset < node.End().Offset() {
				found = quotingOf(path)
			}
		}
		return true
	})
	return found
}

// quotingOf takes the nodes that lead from the whole command to one piece of text.
func quotingOf(path []syntax.Node) quoting {
	for i, node := range path[:len(path)-1] {
		if hasOwnRules(node, path[i+1]) {
			return unknownQuoting
		}
	}
	if quoted, isQuoted := path[len(path)-1].(*syntax.SglQuoted); isQuoted {
		if quoted.Dollar {
			return unknownQuoting
		}
		return singleQuotes
	}
	switch path[len(path)-2].(type) {
	case *syntax.DblQuoted:
		return doubleQuotes
	case *syntax.Word:
		return noQuotes
	}
	return unknownQuoting
}

// hasOwnRules reports whether ordinary quotes do not protect the text in one child of a node.
func hasOwnRules(node, child syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ParamExp, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.ExtGlob:
		return true
	case *syntax.CmdSubst:
		return node.Backquotes
	case *syntax.Redirect:
		return node.Hdoc != nil
	case *syntax.CallExpr:
		i := slices.IndexFunc(node.Args, func(word *syntax.Word) bool { return word == child })
		return i > 0 && isCodeAfter(wordsOf(&syntax.Stmt{Cmd: node})[:i])
	}
	return false
}
