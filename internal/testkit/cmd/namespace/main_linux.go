// Namespace runs a command as a harness's sandbox does: in a PID namespace that ends with the command. It needs no privilege.
//
//	namespace NAME COMMAND ARG...
//
// NAME is the name of the namespace's first process. With "-" the command itself is that process.
package main

import (
	"errors"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
)

// commandVar takes the command to the first process. In its arguments the command would look like that of a container's init.
const commandVar = "NAMESPACE_COMMAND"

func main() {
	// The signal for the parent's death is tied to the thread that starts the child.
	runtime.LockOSThread()
	if os.Getpid() == 1 {
		beFirstProcess(os.Args[1])
		return
	}
	first := exec.Command("/proc/self/exe", os.Args[1])
	first.Env = append(os.Environ(), commandVar+"="+strings.Join(os.Args[2:], "\x1f"))
	first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	attach(first)
	err := first.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(err)
	}
	os.Exit(first.ProcessState.ExitCode())
}

func beFirstProcess(name string) {
	argv := strings.Split(os.Getenv(commandVar), "\x1f")
	must(os.Unsetenv(commandVar))
	must(syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""))
	if name == "-" {
		must(syscall.Exec(argv[0], argv, os.Environ()))
	}
	must(os.WriteFile("/proc/self/comm", []byte(name), 0))
	command := exec.Command(argv[0], argv[1:]...)
	attach(command)
	must(command.Start())
	// The first process also collects the processes whose parents have ended.
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, 0, nil) // a signal only interrupts it
		if pid == command.Process.Pid {
			os.Exit(status.ExitStatus())
		}
	}
}

func attach(command *exec.Cmd) {
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
}

func must(err error) {
	if err != nil {
		log.Fatal("this test needs user namespaces, which docs/testing.md explains: ", err)
	}
}
