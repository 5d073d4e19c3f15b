//go:build unix

package compat

import "strings"

// scenario is what to record from the next release. The tests replay the steps in a record, not these.
type scenario struct {
	name  string
	steps []step
}

const (
	endedInPlace = "ok parent outside-git check-passed check-failed schema-repaired schema-wrong timed-out over-budget unread cancelled rounds held"
	worktrees    = "unapplied partly-applied conflicting applied"
	unfinished   = "crashed queued checking asking retrying interrupting backing-off"
)

func run(keep strictness, command string) step {
	return step{Action: inShell, Command: command, Keep: keep}
}

func tool(keep strictness, call string) step { return step{Action: asTool, Command: call, Keep: keep} }

func (s step) exits(code int) step {
	s.Exit = code
	return s
}

func storedSpec(name string) step { return step{Action: readSpec, Command: name, Keep: sameValues} }

// callersFiles shows the caller's files, index and history, whatever the version of git.
func callersFiles() step {
	return run(sameText, `
		export LC_ALL=C
		for file in $(find . -name .git -prune -o -type f -print | sort); do echo "$file $(cksum <"$file")"; done
		find . -name .git -prune -o -type f -perm -100 -print -o -type l -print | sort
		git status --porcelain; git ls-files --stage; git rev-parse HEAD; git stash list`)
}

// copiesLeft shows the copies on disk, and those that the caller's repository knows of.
func copiesLeft() step {
	return run(sameText, `export LC_ALL=C; ls -d ../state/runs/*/*/w/*; git worktree list --porcelain | grep '^worktree ' | sort`)
}

func scenarios() []scenario {
	return []scenario{
		{name: "reads", steps: reads()},
		{name: "reads-while-live", steps: readsWhileLive()},
		{name: "apply", steps: applies()},
		{name: "discard-and-clean", steps: removals()},
		{name: "commands", steps: commands()},
		{name: "recover", steps: recovery()},
		{name: "start", steps: starts()},
		{name: "tools", steps: toolCalls()},
		{name: "upkeep", steps: upkeep()},
	}
}

func reads() []step {
	all := endedInPlace + " " + worktrees + " discarded " + unfinished
	var logs []string
	for name := range strings.FieldsSeq(all) {
		logs = append(logs, "de-run log "+name+" --json")
	}
	return []step{
		run(sameValues, "de-run status "+all+" --json"),
		run(sameValues, "de-run status CRASHED_RUN --brief"),
		run(sameValues, "de-run list --recent 100 --brief"),
		run(sameValues, "de-run list --dir ../plain --json"),
		run(sameValues, strings.Join(logs, "; ")),
		run(sameValues, "de-run log rounds --since 3 --json"),
		run(sameValues, "de-run diff "+worktrees+" crashed queued --json"),
		run(sameValues, "de-run diff ok --json"),
		run(sameValues, "de-run diff unapplied --stat --json"),
		run(sameValues, "de-run diff outside-git --json").exits(2),
		run(sameValues, "de-run diff discarded --json").exits(2),
		run(sameValues, "de-run wait unread ok --any --brief"),
		run(sameValues, "de-run wait unread ok --any --brief"),
		run(sameValues, "de-run result unread --json"),
		run(sameValues, "de-run result check-failed --json").exits(1),
		run(sameValues, "de-run result rounds --round 2 --json"),
		run(sameText, "de-run result ok schema-repaired --raw"),
		run(sameValues, "de-run status nobody --json").exits(2),
		run(sameExit, "de-run status "+all),
		run(sameExit, "de-run list"),
		run(sameExit, "de-run wait ok"),
		run(sameExit, "de-run wait crashed").exits(1),
		callersFiles(),
	}
}

func readsWhileLive() []step {
	return []step{
		{Action: holdLock, Keep: sameExit},
		run(sameValues, "de-run status "+unfinished+" --json"),
		run(sameValues, "de-run list --active --brief"),
		run(sameValues, "de-run wait asking --brief").exits(3),
		run(sameValues, "de-run wait crashed --timeout 0 --brief").exits(124),
		run(sameValues, "de-run result queued --brief").exits(2),
		run(sameValues, "de-run apply crashed --json").exits(2),
		tool(sameValues, `wait {"ids": ["queued"], "timeout": 0}`),
		{Action: interrupted, Command: "log crashed --follow", Keep: sameExit, Exit: 130},
	}
}

func applies() []step {
	return []step{
		run(sameValues, "de-run apply conflicting --json").exits(1),
		callersFiles(),
		run(sameValues, "de-run apply unapplied --json"),
		run(sameValues, "de-run apply partly-applied --json"),
		run(sameValues, "de-run apply applied --json"),
		callersFiles(),
		run(sameValues, "de-run apply unapplied --json"),
		run(sameValues, "de-run apply discarded --json").exits(2),
		run(sameValues, "de-run apply crashed --json").exits(2),
		run(sameValues, "de-run apply conflicting --markers --json"),
		run(sameText, "cut -c1-7 shared.txt; cat numbers.txt lib/code.txt"),
		// Work that is added to a released copy later is found too.
		run(sameExit, `echo later >"$(dirname "$(ls ../state/runs/*/*/w/project/run.sh)")/later.txt"`),
		run(sameValues, "de-run diff "+worktrees+" --json"),
		run(sameValues, "de-run apply unapplied --json"),
		run(sameText, "cat later.txt"),
	}
}

func removals() []step {
	return []step{
		copiesLeft(),
		run(sameValues, "de-run discard conflicting --json"),
		run(sameValues, "de-run discard crashed --json").exits(2),
		run(sameValues, "de-run status conflicting --brief"),
		copiesLeft(),
		run(sameValues, "de-run clean --older-than 0 --dry-run --json"),
		run(sameValues, "de-run clean --older-than 0 --json"),
		copiesLeft(),
		run(sameText, "de-run list --brief | grep -c task_id"),
		run(sameValues, "de-run diff unapplied partly-applied crashed --stat --json"),
		callersFiles(),
	}
}

func commands() []step {
	return []step{
		run(sameValues, "de-run cancel held --json"),
		run(sameValues, "de-run status held --json"),
		run(sameValues, "de-run cancel ok"),
		run(sameValues, "de-run cancel CRASHED_RUN --json").exits(2),
		run(sameValues, "de-run send crashed more --json").exits(2),
		run(sameValues, "de-run answer ok yes --verbose").exits(2),
		// The supervisor has now stored what a reader only worked out.
		run(sameValues, "de-run status "+unfinished+" --json"),
	}
}

// recovery meets an engine that has none of the sessions, as after the engine's data is lost.
func recovery() []step {
	return []step{
		run(sameKeys, "de-run recover CRASHED_RUN --brief"),
		run(sameOutcome, "de-run wait CRASHED_RUN --json").exits(1),
		run(sameValues, "de-run apply crashed --json"),
		run(sameExit, "de-run recover"),
		run(sameOutcome, "de-run wait checking asking retrying interrupting backing-off --json").exits(1),
		run(sameOutcome, "de-run send held more --queue --json"),
		callersFiles(),
	}
}

// starts gives every option in each of the three ways, and looks at what is stored.
func starts() []step {
	const first = `{"dir": "lib", "prompt": "p", "title": "t", "name": "WAY-1", "engine": "../bin/broken", "model": "a/b", "agent": "plan",
		"timeout": 7, "read_only": true, "worktree": true, "setup": "true", "check": "false", "rounds": 2, "max_steps": 5, "max_tokens": 6,
		"ask": true, "schema": {"type": "object"}}`
	const second = `{"prompt_file": "staged.txt", "name": "WAY-2", "engine": "../bin/broken", "session": "ses_abc"}`
	items := func(way string) string { return strings.ReplaceAll("["+first+", "+second+"]", "WAY", way) }
	return []step{
		run(sameExit, `echo '{"type": "array"}' >../schema.json`),
		run(sameKeys, `de-run start --dir lib --prompt p --name flags-1 --engine ../bin/broken --model a/b --agent plan --timeout 7 \
			--read-only --worktree --setup true --check false --rounds 2 --max-steps 5 --max-tokens 6 --ask --schema ../schema.json \
			--max-parallel 3 --brief`),
		storedSpec("flags-1"),
		run(sameKeys, "de-run --prompt-file staged.txt --name flags-2 --engine ../bin/broken --session ses_abc --wait --brief").exits(1),
		storedSpec("flags-2"),
		run(sameKeys, "echo '"+items("file")+"' | de-run run --tasks - --brief"),
		storedSpec("file-1"),
		storedSpec("file-2"),
		tool(sameKeys, `start {"tasks": `+items("tool")+`, "max_parallel": 2}`),
		storedSpec("tool-1"),
		storedSpec("tool-2"),
		run(sameText, `de-run status flags-1 flags-2 file-1 file-2 tool-1 tool-2 --json | grep -o '"prompt": .*' | uniq`),
		run(sameKeys, `echo '{"tasks": [{"Prompt": "p", "colour": 1}]}' | de-run --tasks - --engine ../bin/broken --brief`),
		run(sameValues, "de-run --prompt p --timeout 0 --json").exits(2),
	}
}

func toolCalls() []step {
	return []step{
		tool(sameValues, `status {"ids": ["ok", "held"]}`),
		tool(sameValues, `status {"recent": 3}`),
		tool(sameValues, `status {"ids": ["rounds"], "log": true, "since": 1}`),
		tool(sameKeys, `status {"ids": ["`+strings.ReplaceAll(endedInPlace+" "+unfinished, " ", `", "`)+`"]}`),
		tool(sameValues, `wait {"ids": ["unread"], "any": true}`),
		tool(sameValues, `wait {"ids": ["rounds"], "round": 2, "page": 1}`),
		tool(sameValues, `diff {"ids": ["partly-applied"]}`),
		tool(sameValues, `apply {"id": "partly-applied"}`),
		tool(sameValues, `discard {"id": "conflicting"}`),
		tool(sameValues, `cancel {"id": "held"}`),
		tool(sameValues, `send {"id": "crashed", "prompt": "more"}`).exits(1),
		tool(sameValues, `answer {"id": "ok", "allow": true}`).exits(1),
		tool(sameValues, `recover {"id": "ok"}`),
		tool(sameValues, `cancel {"id": "nobody"}`).exits(1),
	}
}

func upkeep() []step {
	return []step{
		run(sameValues, "de-run shutdown --json"),
		run(sameKeys, "de-run models --json"),
		tool(sameKeys, `status {"models": true}`),
		run(sameKeys, "de-run doctor --engine ../bin/broken --json").exits(1),
		run(sameValues, "de-run --sessions 2 --engine ../bin/broken --json"),
		run(sameValues, "de-run --sessions --engine ../bin/broken"),
		run(sameKeys, "de-run skill --json"),
		run(sameKeys, "de-run skill install --dir ../plain --json"),
		run(sameExit, "de-run --version; de-run help; de-run help wait; de-run wait -h"),
		run(sameExit, "for shell in bash zsh fish powershell; do de-run completion $shell; done"),
		run(sameKeys, "mkdir ../state/run_000000000000; de-run list --recent 0 --brief").exits(1),
	}
}
