package wintest

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"de-run/internal/ipc"
	"de-run/internal/testkit/assert"
	"de-run/internal/timing"
)

type address struct {
	Port         int
	Token, Proof string
}

func (c *caller) addressFile() string { return filepath.Join(string(c.home), "supervisor.addr") }

func TestARequestWithoutTheTokenIsRefused(t *testing.T) {
	c := newCaller(t)
	p := c.startBusyTask()
	content, err := os.ReadFile(c.addressFile())
	assert.NoError(t, err)
	var addr address
	assert.NoError(t, json.Unmarshal(content, &addr))
	ask := func(text string) string {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", addr.Port))
		assert.NoError(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, text)
		assert.NoError(t, err)
		reply, _ := io.ReadAll(conn) // a refusal may come as a reset
		return string(reply)
	}
	const shutdown = `{"shutdown": {"force": true}}` + "\n"
	for _, token := range []string{"", strings.Repeat("A", len(addr.Token)), addr.Proof} {
		if reply := ask(token + shutdown); reply != "" || !p.tool.runs() {
			t.Fatalf("with the token %q the reply is %q", token, reply)
		}
	}
	if reply := ask(addr.Token + shutdown); !strings.HasPrefix(reply, addr.Proof) {
		t.Fatalf("with the right token the reply is %q", reply)
	}
	c.awaitExit(p.all()...)
}

func TestAProgramOnADeadSupervisorsPortIsSentNoRequest(t *testing.T) {
	c := newCaller(t)
	assert.NoError(t, os.MkdirAll(string(c.home), 0o700))
	// As between a new supervisor's taking the lock and its writing the address.
	lock, err := ipc.Hold(c.home, timing.Default().IPC)
	assert.NoError(t, err)
	defer lock.Close()
	other, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	assert.NoError(t, err)
	defer func() { _ = other.Close() }()
	stale, _ := json.Marshal(address{Port: other.Addr().(*net.TCPAddr).Port, Token: "token", Proof: "proof"})
	assert.NoError(t, os.WriteFile(c.addressFile(), stale, 0o600))

	cmd := c.command(binary, "--wait", "--prompt", says("done"))
	assert.NoError(t, cmd.Start())
	assert.NoError(t, other.SetDeadline(time.Now().Add(time.Minute)))
	conn, err := other.Accept()
	assert.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "hello")
	assert.NoError(t, err)
	if got, _ := io.ReadAll(conn); string(got) != "token" {
		t.Errorf("the other program was sent %q", got)
	}
	assert.NoError(t, other.Close())
	assert.NoError(t, lock.Close())
	assert.NoError(t, cmd.Wait())
}

func TestTheHomeAndTheTokenAreTheOwnersAlone(t *testing.T) {
	c := newCaller(t)
	c.run(0, "--wait", "--prompt", says("done"))
	c.run(0, "shutdown")
	// The next supervisor finds a file that was made with no such care.
	assert.NoError(t, os.Remove(c.addressFile()))
	assert.NoError(t, os.WriteFile(c.addressFile(), nil, 0o666))
	c.run(0, "--wait", "--prompt", says("done"))
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	assert.NoError(t, err)
	for _, path := range []string{string(c.home), c.addressFile()} {
		security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		assert.NoError(t, err)
		list, _, err := security.DACL()
		assert.NoError(t, err)
		if list == nil {
			t.Fatalf("%s is open to all", path)
		}
		for i := range uint32(list.AceCount) {
			var entry *windows.ACCESS_ALLOWED_ACE
			assert.NoError(t, windows.GetAce(list, i, &entry))
			// Wine keeps a list as a Unix mode, and adds the system to it when it is read.
			if sid := (*windows.SID)(unsafe.Pointer(&entry.SidStart)); !sid.Equals(user.User.Sid) && !sid.IsWellKnown(windows.WinLocalSystemSid) {
				t.Errorf("%s admits %s: %s", path, sid, security)
			}
		}
	}
}
