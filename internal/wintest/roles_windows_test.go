package wintest

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// playRole makes the test binary one of the other programs that a test needs.
func playRole(role string, args []string) int {
	switch role {
	case "launch":
		go func() { // on request it starts a daemon, as a build tool of the engine's would
			if file := os.Getenv("DAEMON_FILE"); file != "" && metInTime(func() bool { return exists(file) }) {
				launch([]string{os.Args[0], "role", "daemon", file}, os.Stdout)
			}
		}()
		return launch(args, os.Stdout)
	case "gated": // launches once its input ends
		_, _ = io.Copy(io.Discard, os.Stdin)
		return launch(args, os.Stdout)
	case "echo":
		fmt.Printf("%q\n", args)
	case "gbk": // 编译失败, as a compiler on a Chinese Windows prints it
		fmt.Print("\xb1\xe0\xd2\xeb\xca\xa7\xb0\xdc\r\n")
	case "sleep":
		must(os.WriteFile(args[0], []byte(strconv.Itoa(os.Getpid())), 0o600))
		time.Sleep(10 * time.Minute)
	case "daemon", "orphan": // leaves a sleeper with no parent; an orphan has no mark either
		file, err := filepath.Abs(args[0])
		must(err)
		cmd := exec.Command(os.Args[0], "role", "sleep", file)
		if role == "orphan" {
			cmd.Env = []string{"SystemRoot=" + os.Getenv("SystemRoot")}
		}
		cmd.Dir = os.Getenv("SystemRoot")
		cmd.Stdout = os.Stdout
		must(cmd.Start())
	case "console":
		console(args)
	case "window": // fails if its console has one
		if window, _, _ := kernel32.NewProc("GetConsoleWindow").Call(); windows.IsWindowVisible(windows.HWND(window)) {
			return 1
		}
		var pids [64]uint32
		n, _, _ := kernel32.NewProc("GetConsoleProcessList").Call(uintptr(unsafe.Pointer(&pids)), uintptr(len(pids)))
		fmt.Println(pids[:n])
	default:
		log.Fatal("no role ", role)
	}
	return 0
}

var kernel32 = windows.NewLazySystemDLL("kernel32.dll")

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func launch(argv []string, out *os.File) int {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout = out
	cmd.Stderr = os.Stderr
	must(cmd.Start())
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

// console runs a program on its console, then prints whether escape codes are on, and what the screen shows.
func console(argv []string) {
	screen, err := os.OpenFile("CONOUT$", os.O_RDWR, 0)
	must(err)
	h := windows.Handle(screen.Fd())
	mode := uint32(windows.ENABLE_PROCESSED_OUTPUT | windows.ENABLE_WRAP_AT_EOL_OUTPUT)
	must(windows.SetConsoleMode(h, mode))
	launch(argv, screen)
	must(windows.GetConsoleMode(h, &mode))
	var cells [2000]uint16
	var n uint32
	if ok, _, err := kernel32.NewProc("ReadConsoleOutputCharacterW").Call(uintptr(h), uintptr(unsafe.Pointer(&cells)), uintptr(len(cells)), 0, uintptr(unsafe.Pointer(&n))); ok == 0 {
		log.Fatal(err)
	}
	fmt.Println(mode&windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING != 0, strings.Fields(windows.UTF16ToString(cells[:n])))
}
