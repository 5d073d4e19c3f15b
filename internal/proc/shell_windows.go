package proc

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/sys/windows"
)

// launchVar carries a batch file's command line. cmd.exe expands a variable
// once, so a % in a path stays a %, which no quoting can achieve.
const launchVar = "DE_RUN_LAUNCH"

// programCommand runs an executable, or a batch file such as npm's launcher.
func programCommand(ctx context.Context, argv, env []string) *exec.Cmd {
	ext := strings.ToLower(filepath.Ext(argv[0]))
	isBatchFile := ext == ".cmd" || ext == ".bat"
	if !isBatchFile {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Env = env
		cmd.SysProcAttr = &syscall.SysProcAttr{}
		return cmd
	}
	var words []string
	for _, word := range argv {
		// Doubled, the last backslashes do not escape the closing quote.
		lastBackslashes := word[len(strings.TrimRight(word, `\`)):]
		words = append(words, `"`+word+lastBackslashes+`"`)
	}
	cmd := cmdExe(ctx, "%"+launchVar+"%", append(slices.Clip(env), launchVar+"="+strings.Join(words, " ")))
	if i := slices.IndexFunc(argv, func(word string) bool { return strings.ContainsAny(word, "\"\r\n") }); i >= 0 {
		cmd.Err = fmt.Errorf("%q cannot be passed to a batch file", argv[i])
	}
	return cmd
}

func shellCommand(line, dir string, env []string) *exec.Cmd {
	cmd := cmdExe(context.Background(), strings.TrimSpace(line), env)
	// cmd.exe would carry on in the Windows folder, where a check might pass.
	if strings.HasPrefix(dir, `\\`) {
		cmd.Err = fmt.Errorf("cmd.exe cannot run in %s; map it to a drive letter", dir)
	}
	return cmd
}

func cmdExe(ctx context.Context, line string, env []string) *exec.Cmd {
	system, err := windows.GetSystemDirectory()
	cmd := exec.CommandContext(ctx, filepath.Join(system, "cmd.exe"))
	cmd.Env = env
	cmd.Err = err
	// cmd.exe does not undo Go's quoting; with /s it takes what is between the outer quotes as typed.
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /v:off /s /c "` + line + `"`}
	return cmd
}

// Text decodes what a command printed. One build may mix UTF-8 with the
// system's code page, which is GBK on a Chinese Windows, so each line is judged alone.
func Text(output []byte) string {
	const oemCodePage = 1
	var text strings.Builder
	for line := range bytes.Lines(output) {
		if !utf8.Valid(line) {
			wide := make([]uint16, len(line))
			n, err := windows.MultiByteToWideChar(oemCodePage, 0, &line[0], int32(len(line)), &wide[0], int32(len(wide)))
			if err == nil {
				line = []byte(string(utf16.Decode(wide[:n])))
			}
		}
		text.Write(line)
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}
