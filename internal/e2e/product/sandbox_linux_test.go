package product

import (
	"path/filepath"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

// failingSystemCall runs a command on a kernel that answers one call with an error number. With 0 the call does nothing, and succeeds.
func failingSystemCall(c harness.Caller, call uint32, errno unix.Errno, args ...string) harness.Output {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	output := make(chan harness.Output)
	go func() {
		// The filter is the thread's, which ends with this goroutine.
		runtime.LockOSThread()
		program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		_, _, refusal := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
		if err != nil || refusal != 0 {
			c.T.Errorf("the filter cannot be set: %v, %v", err, refusal)
		}
		output <- c.Try(args...)
	}()
	return <-output
}

func TestAKernelWithoutLandlockStartsNoConfinedTask(t *testing.T) {
	t.Parallel()
	c := inSandboxableRepo(t)
	without := func(c harness.Caller, args ...string) harness.Output {
		return failingSystemCall(c, unix.SYS_LANDLOCK_CREATE_RULESET, unix.ENOSYS, args...)
	}
	script := says("never")
	refused := without(c, "--sandbox", "--prompt", script.Prompt)
	assert.Equal(t, "exit code", refused.Code, 2)
	assert.Contains(t, refused.Stderr, "this kernel has no Landlock")
	assert.Equal(t, "something was stored", c.Exists(filepath.Join(c.Home.State(), "de-run.db")), false)

	doctor := without(c, "doctor")
	assert.Contains(t, doctor.Stdout, "--sandbox is not available")
	assert.Equal(t, "doctor, without and with the variable", []int{doctor.Code, without(c.WithEnv("DE_RUN_SANDBOX=1"), "doctor").Code}, []int{0, 1})

	// The task's warm engine keeps alive a supervisor that lacks Landlock, though the next caller has it.
	assert.Equal(t, "exit code of a free task", without(c, "--prompt", says("hi").Prompt, "--wait").Code, 0)
	assert.Contains(t, c.Run(2, "--sandbox", "--prompt", script.Prompt).Stderr, "this kernel has no Landlock")
	assert.Equal(t, "calls", script.Calls(), 0)
	c.Run(0, "shutdown")
	assert.Contains(t, c.Run(0, "doctor").Stdout, "--sandbox is available, through Landlock")
	c.RunToEnd(api.OK, script, "--sandbox")
}

func TestTheProbeFindsASandboxThatHoldsNothing(t *testing.T) {
	t.Parallel()
	script := says("never")
	refused := failingSystemCall(inSandboxableRepo(t), unix.SYS_LANDLOCK_RESTRICT_SELF, 0, "--sandbox", "--prompt", script.Prompt)
	assert.Contains(t, refused.Stderr, "a trial command wrote outside its sandbox")
	assert.Equal(t, "exit code and calls", []int{refused.Code, script.Calls()}, []int{2, 0})
}
