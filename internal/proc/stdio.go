package proc

import (
	"errors"
	"os"
	"os/exec"
)

// Stdio is this process's ends of a child's standard input and output. The caller closes both.
// The pipes lead straight to the child, so that a close at either end is seen at the other.
type Stdio struct {
	In  *os.File
	Out *os.File
}

// Close closes both ends, whether or not one is closed already.
func (s Stdio) Close() {
	_ = s.In.Close()
	_ = s.Out.Close()
}

// StartWithStdio runs a server that speaks on its standard input and output, with
// its errors going to errOut. When it exits, what it has started is ended too.
func StartWithStdio(spec Spec, errOut *os.File) (*Child, Stdio, error) {
	guard, release, err := guardCommand(errOut)
	if err != nil {
		return nil, Stdio{}, err
	}
	defer release()
	childIn, in, inErr := os.Pipe()
	out, childOut, outErr := os.Pipe()
	// A copy of the child's ends that stayed open here would hide the child's close.
	defer childIn.Close()
	defer childOut.Close()
	stdio := Stdio{In: in, Out: out}
	var child *Child
	err = errors.Join(inErr, outErr)
	if err == nil {
		child, err = startWithPipes(guard, spec, childIn, childOut)
	}
	if err != nil {
		stdio.Close()
		return nil, Stdio{}, err
	}
	return child, stdio, nil
}

func startWithPipes(guard *exec.Cmd, spec Spec, in, out *os.File) (*Child, error) {
	pipes, err := passPipes(guard, in, out)
	if err != nil {
		return nil, err
	}
	return start(guard, launch{Spec: spec, Stdio: &pipes})
}
