package shell

import (
	"slices"
	"strings"
)

// cmdScript is for cmd.exe, which runs only the first line of a command, and cannot tell how the start of a pipe ended.
func cmdScript(command string) string {
	var script string
	for line := range strings.Lines(strings.ReplaceAll(command, "^\n", "")) {
		line = withoutViewers(strings.TrimSpace(line))
		first := cmdFirstWord(line)
		if line == "" || first == "rem" || strings.HasPrefix(line, "::") {
			continue
		}
		// Each of these would take the lines after it for a part of itself.
		takesRest := first == "if" || first == "for" || strings.Contains(line, "||")
		isWhole := strings.Count(line, "(") == strings.Count(line, ")") && !strings.HasPrefix(line, ")")
		if takesRest && isWhole {
			line = "(" + line + ")"
		}
		staysInBlock := strings.HasSuffix(script, "(") || strings.HasPrefix(line, ")")
		// A space before && would become part of the value in `set NAME=value`.
		if script != "" && !staysInBlock {
			script += "&& "
		}
		script += line
	}
	return script
}

// withoutViewers takes a tail, a head or a cat off the end of a line. Only the end of the output is kept anyway.
func withoutViewers(line string) string {
	bar := strings.LastIndexByte(line, '|')
	if bar < 1 {
		return line
	}
	before, last := line[:bar], line[bar+1:]
	isPipe := strings.Count(before, `"`)%2 == 0 && !strings.HasSuffix(before, "|") && !strings.HasSuffix(before, "^")
	name := cmdFirstWord(last)
	onlyShows := slices.Contains(viewers, name) && name != "tee" && !strings.ContainsAny(last, "&>)")
	if !isPipe || !onlyShows {
		return line
	}
	return withoutViewers(strings.TrimSpace(before))
}

func cmdFirstWord(line string) string {
	words := strings.Fields(strings.ToLower(line))
	if len(words) == 0 {
		return ""
	}
	return strings.TrimPrefix(words[0], "@")
}

const cmdBuiltins = `assoc break call cd chdir cls color copy date del dir echo endlocal erase exit for ftype goto if md mkdir mklink move
	path pause popd prompt pushd rd rem ren rename rmdir set setlocal shift start time title type ver verify vol`

func cmdFirstProgram(command string) string {
	name := cmdFirstWord(command)
	isBareName := !strings.ContainsAny(name, `\/:."%^(&|<>`)
	hasFallback := strings.Contains(command, "||") || strings.Contains(strings.ReplaceAll(command, "&&", ""), " & ")
	if !isBareName || hasFallback || slices.Contains(strings.Fields(cmdBuiltins), name) {
		return ""
	}
	return name
}
