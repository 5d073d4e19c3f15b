package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// exitOnFailure follows a line. `|| exit` would turn off a `set -e` inside the line, and `set -e` itself passes over `a && b`.
const exitOnFailure = `; de_run_status=$?; [ "$de_run_status" = 0 ] || exit "$de_run_status"`

// lineGuards finds the lines whose failure must end the script.
type lineGuards struct {
	insertions []insertion
	// isOff is true after `set +e`, by which the caller has said that lines may fail.
	isOff bool
}

func guardLines(file *syntax.File) []insertion {
	var guards lineGuards
	guards.addList(file.Stmts)
	return guards.insertions
}

func (g *lineGuards) addList(statements []*syntax.Stmt) {
	for i, statement := range statements {
		g.followSet(wordsOf(statement))
		g.addInside(statement)
		if i+1 < len(statements) && isCheckedLine(statement, statements[i+1]) {
			g.guard(statement)
		}
	}
}

func (g *lineGuards) guard(statement *syntax.Stmt) {
	if !g.isOff {
		g.insertions = append(g.insertions, insertion{offset: endOf(statement).Offset(), text: exitOnFailure})
	}
}

func (g *lineGuards) followSet(words []string) {
	if len(words) == 0 || words[0] != "set" {
		return
	}
	for i, word := range words {
		if word == "--" {
			return
		}
		isOption := strings.HasPrefix(word, "+") || strings.HasPrefix(word, "-")
		namesErrexit := strings.HasSuffix(word, "o") && i+1 < len(words) && words[i+1] == "errexit"
		if isOption && (namesErrexit || strings.Contains(word, "e")) {
			g.isOff = word[0] == '+'
		}
	}
}

// isCheckedLine reports whether a statement ends its line, and nothing else takes care of its failure.
func isCheckedLine(statement, next *syntax.Stmt) bool {
	endsLine := next.Pos().Line() > endOf(statement).Line()
	nextLineJudges := (readsStatus(next) && !onlyPrints(next)) || testsVariable(next, searchResultOf(statement))
	return endsLine && mustPass(statement) && !nextLineJudges
}

func onlyPrints(statement *syntax.Stmt) bool {
	if pipe, isList := statement.Cmd.(*syntax.BinaryCmd); isList && endsInViewer(pipe) {
		return onlyPrints(pipe.X)
	}
	words := wordsOf(statement)
	return len(words) > 0 && (words[0] == "echo" || words[0] == "printf")
}

// mustPass is false for a line such as `grep -q TODO file && exit 1`, which is meant to fail when all is well.
func mustPass(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt && endsInJump(command.Y) {
			return false
		}
	case *syntax.ForClause:
		if len(command.Do) > 0 && !mustPass(command.Do[len(command.Do)-1]) {
			return false
		}
	case *syntax.WhileClause:
		if len(command.Do) > 0 && !mustPass(command.Do[len(command.Do)-1]) {
			return false
		}
	}
	return !statement.Background
}

func endsInJump(statement *syntax.Stmt) bool {
	if block, isBlock := statement.Cmd.(*syntax.Block); isBlock && len(block.Stmts) > 0 {
		return endsInJump(block.Stmts[len(block.Stmts)-1])
	}
	words := wordsOf(statement)
	return len(words) > 0 && slices.Contains([]string{"exit", "return", "break", "continue"}, words[0])
}

// addInside guards the lines of a statement's bodies. It leaves conditions and functions alone, whose failure may be expected.
func (g *lineGuards) addInside(statement *syntax.Stmt) {
	if statement.Negated || statement.Background {
		return
	}
	switch command := statement.Cmd.(type) {
	case *syntax.Block:
		g.addList(command.Stmts)
	case *syntax.Subshell:
		g.addList(command.Stmts)
	case *syntax.IfClause:
		for branch := command; branch != nil; branch = branch.Else {
			g.addList(branch.Then)
		}
	case *syntax.CaseClause:
		for _, item := range command.Items {
			g.addList(item.Stmts)
		}
	case *syntax.ForClause:
		g.addLoop(command.Do, command.DonePos)
	case *syntax.WhileClause:
		g.addLoop(command.Do, command.DonePos)
	case *syntax.BinaryCmd:
		if command.Op == syntax.AndStmt || endsInViewer(command) {
			g.addInside(command.X)
		}
		g.addInside(command.Y)
	}
}

// addLoop guards the last line too, whose failure the next pass would hide.
func (g *lineGuards) addLoop(body []*syntax.Stmt, done syntax.Pos) {
	g.addList(body)
	if len(body) == 0 {
		return
	}
	last := body[len(body)-1]
	if done.Line() > endOf(last).Line() && mustPass(last) {
		g.guard(last)
	}
}
