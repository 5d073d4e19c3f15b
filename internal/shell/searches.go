package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// searches exit with 1 when they find nothing, which is often what a check hopes for.
var searches = []string{"grep", "egrep", "fgrep", "rg"}

// searchResultOf is the variable that a statement such as `n=$(grep -c TODO file)` sets, or "".
func searchResultOf(statement *syntax.Stmt) string {
	call, isSimple := statement.Cmd.(*syntax.CallExpr)
	if !isSimple || len(call.Args) > 0 || len(call.Assigns) != 1 || call.Assigns[0].Value == nil {
		return ""
	}
	isSearch := false
	syntax.Walk(call.Assigns[0].Value, func(node syntax.Node) bool {
		substitution, ok := node.(*syntax.CmdSubst)
		if ok && len(substitution.Stmts) == 1 {
			isSearch = endsInSearch(substitution.Stmts[0])
		}
		return !ok
	})
	if !isSearch {
		return ""
	}
	return call.Assigns[0].Name.Value
}

func endsInSearch(statement *syntax.Stmt) bool {
	if pipe, isList := statement.Cmd.(*syntax.BinaryCmd); isList && isPipe(pipe) {
		return endsInSearch(pipe.Y)
	}
	words := wordsOf(statement)
	if len(words) > 1 && words[0] == "git" {
		words = words[1:]
	}
	return len(words) > 0 && slices.Contains(searches, words[0])
}

// testsVariable reports whether a statement has a test of the named variable.
func testsVariable(statement *syntax.Stmt, name string) (tests bool) {
	if name == "" {
		return false
	}
	syntax.Walk(statement, func(node syntax.Node) bool {
		inner, isStatement := node.(*syntax.Stmt)
		tests = tests || (isStatement && isTest(inner) && readsVariable(inner, name))
		return !tests
	})
	return tests
}

func isTest(statement *syntax.Stmt) bool {
	_, isBashTest := statement.Cmd.(*syntax.TestClause)
	words := wordsOf(statement)
	return isBashTest || (len(words) > 0 && (words[0] == "test" || words[0] == "["))
}

func readsVariable(statement *syntax.Stmt, name string) (reads bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		expansion, ok := node.(*syntax.ParamExp)
		reads = reads || (ok && expansion.Param != nil && expansion.Param.Value == name)
		return !reads
	})
	return reads
}
