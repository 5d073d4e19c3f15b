package ipc

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"de-run/internal/api"
)

func addressFile(home api.Home) string { return filepath.Join(string(home), "supervisor.addr") }

type listener struct {
	net.Listener
	token string
}

type guarded struct {
	net.Conn
	token string
}

// Listen binds a loopback port and writes it, with a token, into the home. Only the holder of the lock may call it.
func Listen(home api.Home) (net.Listener, error) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := listener{tcp, rand.Text()}
	return l, os.WriteFile(addressFile(home), []byte(tcp.Addr().String()+" "+l.token), 0o600)
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return guarded{conn, l.token}, err
}

func admit(conn net.Conn) error {
	token := conn.(guarded).token
	given := make([]byte, len(token))
	if _, err := io.ReadFull(conn, given); err != nil {
		return err
	}
	if subtle.ConstantTimeCompare(given, []byte(token)) != 1 {
		return errors.New("wrong token")
	}
	return nil
}

func dial(home api.Home) (net.Conn, error) {
	// The port of a dead supervisor may be anybody's by now.
	if !Alive(home) {
		return nil, ErrAbsent
	}
	content, err := os.ReadFile(addressFile(home))
	if err != nil {
		return nil, err
	}
	addr, token, _ := strings.Cut(string(content), " ")
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, token); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
