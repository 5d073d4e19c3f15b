package shell

import "testing"

func TestFirstProgram(t *testing.T) {
	for command, want := range map[string]string{
		"pytest -q":                    "pytest",
		"  # run\n'pytest' -q\nmake":   "pytest",
		"CI=1 npm test && make | tail": "npm",
		"jest 2>&1 | grep -q ok":       "jest",
		"./test.sh":                    "",
		"bin/test":                     "",
		"$TOOL test":                   "",
		"PATH=bin:$PATH lint":          "",
		"cd web && jest":               "",
		". venv/bin/activate; pytest":  "",
		"ruff . || flake8":             "",
		"ruff . && a || flake8":        "",
		"ruff .; flake8":               "",
		"! ruff .":                     "",
		"f() { true; }; f":             "",
		"if a; then b; fi":             "",
		"'unclosed":                    "",
		"":                             "",
	} {
		if got := posixFirstProgram(command); got != want {
			t.Errorf("%q starts %q, want %q", command, got, want)
		}
	}
	for command, want := range map[string]string{"NPM test": "npm", "cd web && jest": "", `.\test.cmd`: "", "test.cmd": "", "ruff . || flake8": ""} {
		if got := cmdFirstProgram(command); got != want {
			t.Errorf("in cmd.exe %q starts %q, want %q", command, got, want)
		}
	}
}

func TestCmdRunsEveryLineUntilOneFails(t *testing.T) {
	for command, want := range map[string]string{
		"npm test":                       "npm test",
		"set A=1\n\nrem why\nnpm test\n": "set A=1&& npm test",
		"a || b\nif exist x c\nd":        "(a || b)&& (if exist x c)&& d",
		"if exist x (\na\nb\n)":          "if exist x (a&& b)",
		"a ^\nb":                         "a b",
		"a 2>&1 | cat | tail -5":         "a 2>&1",
		"a | findstr x":                  "a | findstr x",
		"a | tail -1 >last":              "a | tail -1 >last",
		`echo "a | tail "`:               `echo "a | tail "`,
	} {
		if got := cmdScript(command); got != want {
			t.Errorf("%q becomes %q, want %q", command, got, want)
		}
	}
}
