package shell

import (
	"fmt"
	"path"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// Not every /bin/sh has pipefail, and pipefail would fail `yes | head`. So each command of a pipe writes
// its exit code to a spare descriptor, and a last command reads them all. 141 is the code of SIGPIPE.
const (
	pipeStart  = `{ { `
	stageStart = `( trap 'echo $? >&%[1]s' EXIT; ( `
	stageEnd   = ` ) %[1]s>&- %[2]s>&- )`
	pipeEnd    = `; } %[1]s>&1 >&%[2]s | ( worst=0; while IFS= read -r code; do case $code in 0|141) ;; *) worst=$code;; esac; done; exit $worst ); } %[2]s>&1`
)

func guardPipes(file *syntax.File) (insertions []insertion) {
	spare := spareDescriptors(file)
	if len(spare) < 2 {
		return nil
	}
	codes, output := spare[0], spare[1]
	var visit func(node syntax.Node) bool
	visit = func(node syntax.Node) bool {
		// The value of $(a | head -1) is what its author wanted, and not its exit code.
		if _, isWord := node.(*syntax.Word); isWord {
			return false
		}
		pipe, isList := node.(*syntax.BinaryCmd)
		if !isList || !isPipe(pipe) {
			return true
		}
		stages := stagesOf(pipe)
		isGuarded := endsInViewer(pipe) && !slices.ContainsFunc(stages, readsStatus)
		insert := func(at syntax.Pos, text string) {
			if isGuarded {
				insertions = append(insertions, insertion{offset: at.Offset(), text: text})
			}
		}
		insert(startOf(stages[0]), pipeStart)
		for _, stage := range stages {
			insert(startOf(stage), fmt.Sprintf(stageStart, codes))
			syntax.Walk(stage, visit)
			insert(endOf(stage), fmt.Sprintf(stageEnd, codes, output))
		}
		insert(endOf(pipe.Y), fmt.Sprintf(pipeEnd, codes, output))
		return false
	}
	syntax.Walk(file, visit)
	return insertions
}

// startOf is where a statement's first word begins, after any "!".
func startOf(statement *syntax.Stmt) syntax.Pos {
	if statement.Cmd == nil {
		return statement.Redirs[0].Pos()
	}
	start := statement.Cmd.Pos()
	if len(statement.Redirs) > 0 && start.After(statement.Redirs[0].Pos()) {
		return statement.Redirs[0].Pos()
	}
	return start
}

func isPipe(list *syntax.BinaryCmd) bool { return list.Op == syntax.Pipe || list.Op == syntax.PipeAll }

func stagesOf(pipe *syntax.BinaryCmd) (stages []*syntax.Stmt) {
	for _, side := range []*syntax.Stmt{pipe.X, pipe.Y} {
		if inner, isList := side.Cmd.(*syntax.BinaryCmd); isList && isPipe(inner) {
			stages = append(stages, stagesOf(inner)...)
		} else {
			stages = append(stages, side)
		}
	}
	return stages
}

func endsInViewer(list *syntax.BinaryCmd) bool {
	if !isPipe(list) {
		return false
	}
	stages := stagesOf(list)
	words := wordsOf(stages[len(stages)-1])
	if len(words) > 1 && (words[0] == "command" || words[0] == "env") {
		words = words[1:]
	}
	return len(words) > 0 && slices.Contains(viewers, path.Base(words[0]))
}

// spareDescriptors lists those that the command does not name. dash knows only one digit.
func spareDescriptors(file *syntax.File) []string {
	spare := []string{"8", "7", "6", "5", "4", "3", "9"}
	syntax.Walk(file, func(node syntax.Node) bool {
		if redirect, ok := node.(*syntax.Redirect); ok {
			spare = slices.DeleteFunc(spare, func(number string) bool {
				return redirect.Word.Lit() == number || (redirect.N != nil && redirect.N.Value == number)
			})
		}
		return true
	})
	return spare
}
