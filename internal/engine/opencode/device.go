package opencode

import (
	"regexp"
	"slices"
	"strings"

	"de-run/internal/api"
)

// deviceTools are DevEco's tools that touch a phone or an emulator.
var deviceTools = []string{"start_app", "hdc_log", "verify_ui", "save_ui_screenshot", "get_ui_verification_log"}

// deviceCommands are patterns for each simple command of a shell call, as it was typed. A star stands for any text,
// and a question mark for one character.
func deviceCommands() []string {
	patterns := []string{"hdc", "hdc *", "hdc.exe*", "$HDC *", `"$HDC" *`, "${HDC} *"}
	// After a path, a variable or another program, hdc is known by what follows it. A search for the word stays allowed.
	const hdcWords = "-t -s shell install uninstall app file hilog list target tconn fport rport smode tmode kill start"
	for rest := range strings.FieldsSeq(hdcWords) {
		patterns = append(patterns, "*hdc "+rest+" *")
	}
	patterns = append(patterns, "*hdc hilog", "*/hdc *", `*/hdc" *`, "*/hdc' *", "*hdc.exe *", `*hdc.exe" *`, "*hdc.exe' *")
	for _, verb := range []string{"run", "log", "device", "emulator", "ui"} {
		// The name may end in a quote, in an extension or in both, or be that of the package.
		for _, program := range []string{"devecocli", "devecocli?", "devecocli.???", "devecocli.????", "deveco-cli", "deveco-cli@*"} {
			patterns = append(patterns, "*"+program+" "+verb+"*")
		}
	}
	// This task of hvigor's installs the app and its tests.
	return append(patterns, "*hvigorw* onDeviceTest*")
}

// withDeviceRules adds the rules of --no-device. They only deny, so child sessions inherit them.
func (s *server) withDeviceRules(rules []rule, spec *api.Spec) []rule {
	// Such a task has none of these tools, and a rule for bash would put that tool back on the model's list.
	onlyReads := spec.ReadOnly && !slices.ContainsFunc(rules, func(r rule) bool { return r.Permission == toolShell })
	if !spec.NoDevice || onlyReads {
		return rules
	}
	for _, tool := range deviceTools {
		rules = append(rules, rule{Permission: tool, Pattern: "*", Action: actionDeny})
	}
	for _, pattern := range deviceCommands() {
		rules = append(rules, rule{Permission: toolShell, Pattern: pattern, Action: actionDeny})
	}
	if !childrenInheritDenies(s.name, s.version) {
		rules = append(rules, rule{Permission: "task", Pattern: "*", Action: actionDeny})
	}
	return rules
}

// childrenInheritDenies is false for OpenCode before 1.17, and for the one DevEco that was built on that.
func childrenInheritDenies(product, version string) bool {
	if product == devEcoName {
		return version != "0.1.0"
	}
	return !regexp.MustCompile(`^1\.(\d|1[0-6])\.\d+$`).MatchString(version)
}
