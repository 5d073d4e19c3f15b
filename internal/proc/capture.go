package proc

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"de-run/internal/logfile"
	"de-run/internal/timing"
)

// TailBytes is how much of a command's output Finish returns.
const TailBytes = 4000

// Capture takes a command's output into a log of bounded size. It keeps the
// end in memory too, so that a full disk does not hide why a command failed.
type Capture struct {
	// Pipe is for the command to write to.
	Pipe *os.File

	output *os.File
	// log is nil if it could not be made.
	log *logfile.Log
	// drained is closed when the output has ended, or is no longer read here.
	drained chan struct{}
	limits  timing.Proc

	mu   sync.Mutex
	tail []byte
}

// NewCapture must be followed by Finish.
func NewCapture(logPath string, limits timing.Proc) (*Capture, error) {
	output, pipe, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &Capture{Pipe: pipe, output: output, log: newLog(logPath), drained: make(chan struct{}), limits: limits}
	go func() {
		defer close(c.drained)
		_, _ = io.Copy(c, output) // it fails only once output is closed
	}()
	return c, nil
}

// newLog makes a new file, since a daemon that an earlier command left may still write to the old one.
func newLog(path string) *logfile.Log {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	_ = os.Remove(path)
	log, _ := logfile.Open(path) // a log is only a help, and the command runs without one
	return log
}

// Write takes what the command has printed.
func (c *Capture) Write(text []byte) (int, error) {
	// More is held than returned, as a line that is cut inside a character may be decoded wrongly.
	const heldBytes = 2 * TailBytes
	c.mu.Lock()
	c.tail = append(c.tail, text[max(len(text)-heldBytes, 0):]...)
	c.tail = c.tail[max(len(c.tail)-heldBytes, 0):]
	c.mu.Unlock()
	if c.log == nil {
		return len(text), nil
	}
	return c.log.Write(text)
}

// Finish follows the command's end, and returns the end of its output. It does not wait for a daemon that the command left.
func (c *Capture) Finish() string {
	_ = c.Pipe.Close()
	select {
	case <-c.drained:
		c.close()
	case <-time.After(c.limits.OutputDrain):
		c.handOver()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	text := Text(c.tail)
	return strings.TrimSpace(strings.ToValidUTF8(text[max(len(text)-TailBytes, 0):], ""))
}

func (c *Capture) close() {
	_ = c.output.Close()
	if c.log != nil {
		c.log.Close()
	}
}

// handOver leaves a daemon's output to a process of its own, since the daemon would die of a pipe that closed with this one.
// If that process cannot start, the output is read here for as long as this one lives.
func (c *Capture) handOver() {
	if c.startDrain() == nil {
		_ = c.output.Close()
	}
	go func() {
		<-c.drained
		c.close()
	}()
}

func (c *Capture) startDrain() error {
	self, release, err := ownProgram()
	if err != nil {
		return err
	}
	defer release()
	drain := exec.Command(self, RoleDrain)
	drain.Dir = filepath.VolumeName(self) + string(filepath.Separator)
	drain.Stdin = c.output
	if c.log != nil {
		drain.Stdout = c.log.File()
	}
	drain.SysProcAttr = ownSession()
	if err := drain.Start(); err != nil {
		return err
	}
	go func() { _ = drain.Wait() }()
	return nil
}

// Drain is the role that keeps a daemon's output in a bounded log. It ends with that output.
func Drain(output io.Reader, log *os.File) error {
	_, err := io.Copy(logfile.In(log), output)
	return err
}
