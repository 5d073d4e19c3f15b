package ipc

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"

	"de-run/internal/home"
	"de-run/internal/timing"
)

// address is how to reach the supervisor. Any user can reach a loopback port, or
// take a dead supervisor's, so each side shows that it has read this owner-only
// file: the caller with Token, then the supervisor with Proof. Only then does
// the request, which holds the caller's environment, go out.
type address struct {
	Port  int    `json:"Port"`
	Token string `json:"Token"`
	Proof string `json:"Proof"`
}

// Address is the file through which callers find the supervisor.
func Address(dir home.Dir) string { return filepath.Join(string(dir), "supervisor.addr") }

type listener struct {
	net.Listener
	secrets address
}

// unauthenticated is a connection whose caller has yet to show the token.
type unauthenticated struct {
	net.Conn
	secrets address
}

// Listen binds a loopback port and writes its address into the home. Only the holder of the lock may call it.
func Listen(dir home.Dir) (net.Listener, error) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := address{Port: tcp.Addr().(*net.TCPAddr).Port, Token: rand.Text(), Proof: rand.Text()}
	file, err := createPrivate(Address(dir))
	if err == nil {
		err = errors.Join(json.NewEncoder(file).Encode(addr), file.Close())
	}
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return listener{Listener: tcp, secrets: addr}, nil
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return unauthenticated{Conn: conn, secrets: l.secrets}, err
}

func authenticate(conn net.Conn) error {
	addr := conn.(unauthenticated).secrets
	if err := readSecret(conn, addr.Token); err != nil {
		return err
	}
	_, err := io.WriteString(conn, addr.Proof)
	return err
}

func readSecret(conn net.Conn, secret string) error {
	given := make([]byte, len(secret))
	if _, err := io.ReadFull(conn, given); err != nil {
		return err
	}
	if subtle.ConstantTimeCompare(given, []byte(secret)) != 1 {
		return errors.New("wrong token")
	}
	return nil
}

func dial(dir home.Dir, limits timing.IPC) (net.Conn, error) {
	if !Alive(dir) {
		return nil, ErrAbsent
	}
	// A starting supervisor has yet to replace its predecessor's file, so the caller tries again after any error.
	content, err := os.ReadFile(Address(dir))
	if err != nil {
		return nil, err
	}
	var addr address
	if err := json.Unmarshal(content, &addr); err != nil {
		return nil, err
	}
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: addr.Port})
	if errors.Is(err, windows.WSAEACCES) {
		return nil, fmt.Errorf("%w: %w", fs.ErrPermission, err)
	}
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(limits.Handshake))
	_, err = io.WriteString(conn, addr.Token)
	if err == nil {
		err = readSecret(conn, addr.Proof)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, conn.SetDeadline(time.Time{})
}
