package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parse takes bash's syntax too, since that is /bin/sh on some systems.
func parse(command string) (*syntax.File, error) {
	return syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(command), "")
}

// posixScript only inserts text, and never a line, so the shell's own messages still fit the command.
func posixScript(command string) string {
	return rewrite(rewrite(command, guardLines), guardPipes)
}

// insertion is text to put before a byte of the command.
type insertion struct {
	offset uint
	text   string
}

// rewrite leaves a command that it cannot read to the shell, which will say what is wrong with it.
func rewrite(command string, plan func(*syntax.File) []insertion) string {
	file, err := parse(command)
	if err != nil {
		return command
	}
	insertions := plan(file)
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	var script strings.Builder
	var done uint
	for _, next := range insertions {
		script.WriteString(command[done:next.offset])
		script.WriteString(next.text)
		done = next.offset
	}
	script.WriteString(command[done:])
	// A command that ends in a backslash, for one, would take what was inserted for a part of its last word.
	if _, err := parse(script.String()); err != nil {
		return command
	}
	return script.String()
}

// endOf is where a statement's last word ends. That is before its semicolon, and before the body of a here-document.
func endOf(statement *syntax.Stmt) syntax.Pos {
	end := statement.Pos()
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		end = endOf(command.Y)
	case *syntax.FuncDecl:
		end = endOf(command.Body)
	case *syntax.TimeClause:
		end = command.End()
		if command.Stmt != nil {
			end = endOf(command.Stmt)
		}
	default:
		end = command.End()
	}
	for _, redirect := range statement.Redirs {
		if redirect.Word.End().After(end) {
			end = redirect.Word.End()
		}
	}
	return end
}

// literalOf is a word without its quotes, or "" if the shell would expand it.
func literalOf(parts []syntax.WordPart) (text string) {
	for _, part := range parts {
		piece := ""
		switch part := part.(type) {
		case *syntax.Lit:
			piece = strings.TrimPrefix(part.Value, `\`)
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece = literalOf(part.Parts)
		}
		if piece == "" {
			return ""
		}
		text += piece
	}
	return text
}

// wordsOf lists the words of a simple command, and is empty for any other statement.
func wordsOf(statement *syntax.Stmt) (words []string) {
	if call, isSimple := statement.Cmd.(*syntax.CallExpr); isSimple {
		for _, word := range call.Args {
			words = append(words, literalOf(word.Parts))
		}
	}
	return words
}

// readsStatus reports whether a statement looks at the exit code of the one before it. In `b && echo $?` the code is b's.
func readsStatus(statement *syntax.Stmt) (reads bool) {
	var first *syntax.Stmt
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node != statement && first == nil {
				first = node
			}
			return node == statement
		case *syntax.ParamExp:
			reads = reads || (node.Param != nil && (node.Param.Value == "?" || node.Param.Value == "PIPESTATUS"))
		}
		return true
	})
	return reads || (first != nil && readsStatus(first))
}

// builtins are the commands of sh and bash that need no program.
const builtins = `. : [ [[ alias bg bind break builtin caller cd chdir command compgen complete continue declare dirs disown echo enable
	eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd read readarray
	readonly return set shift shopt source suspend test time times trap true type typeset ulimit umask unalias unset wait`

func posixFirstProgram(command string) string {
	file, err := parse(command)
	if err != nil || len(file.Stmts) == 0 {
		return ""
	}
	first := file.Stmts[0]
	hasOwnVerdict := len(file.Stmts) == 1 || isCheckedLine(first, file.Stmts[1])
	if !hasOwnVerdict {
		return ""
	}
	for {
		if first.Negated || first.Background {
			return ""
		}
		list, isList := first.Cmd.(*syntax.BinaryCmd)
		if !isList || list.Op == syntax.OrStmt {
			break
		}
		first = list.X
	}
	call, isSimple := first.Cmd.(*syntax.CallExpr)
	if !isSimple || len(call.Args) == 0 {
		return ""
	}
	setsPath := slices.ContainsFunc(call.Assigns, func(a *syntax.Assign) bool { return a.Name != nil && a.Name.Value == "PATH" })
	name := literalOf(call.Args[0].Parts)
	if setsPath || strings.ContainsAny(name, `/\*?[~`) || slices.Contains(strings.Fields(builtins), name) {
		return ""
	}
	return name
}
