package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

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
	// In dash `time` is a program, which cannot take the braces that open a guarded pipe. So it goes inside them.
	timedAt := map[syntax.Command]syntax.Pos{}
	var visit func(node syntax.Node) bool
	visit = func(node syntax.Node) bool {
		// The value of $(a | head -1) is what its author wanted, and not its exit code.
		if _, isWord := node.(*syntax.Word); isWord {
			return false
		}
		if timed, isTimed := node.(*syntax.TimeClause); isTimed && timed.Stmt != nil {
			timedAt[timed.Stmt.Cmd] = timed.Time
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
		start, isTimed := timedAt[pipe]
		if !isTimed {
			start = startOf(stages[0])
		}
		insert(start, pipeStart)
		for i, stage := range stages {
			if i > 0 {
				start = startOf(stage)
			}
			insert(start, fmt.Sprintf(stageStart, codes))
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
	return slices.Contains(viewers, programOf(wordsOf(stages[len(stages)-1])))
}

// launchers run the program that follows their own options.
var launchers = []string{"command", "env", "sudo", "stdbuf", "timeout", "nice", "busybox"}

// programOf is the name of the program that does a command's work, or "".
func programOf(words []string) string {
	for i, word := range words {
		isOptionOfLauncher := i > 0 && (strings.IndexAny(word, "-0123456789") == 0 || strings.Contains(word, "="))
		if !isOptionOfLauncher && !slices.Contains(launchers, path.Base(word)) {
			return path.Base(word)
		}
	}
	return ""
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
