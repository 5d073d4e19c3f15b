// Faulty stands before an engine and injects the faults that it will not
// show on demand. It is started in the engine's place, with FAULTY_ENGINE naming
// the engine and FAULTY_DIR a folder in which each of these files turns one on:
//
//	refuse-abort   abort answers 500 and does nothing
//	drop-stream    the event stream ends, and cannot be opened
//	freeze-stream  open event streams go silent for good; new ones work once it is removed
package main

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func isOn(fault string) bool {
	_, err := os.Stat(filepath.Join(os.Getenv("FAULTY_DIR"), fault))
	return err == nil
}

func isRefused(r *http.Request) bool {
	if strings.HasSuffix(r.URL.Path, "/abort") {
		return isOn("refuse-abort")
	}
	return r.URL.Path == "/global/event" && isOn("drop-stream")
}

func main() {
	// The port is the last argument of serve.
	last := len(os.Args) - 1
	front, err := net.Listen("tcp", "127.0.0.1:"+os.Args[last])
	if err != nil {
		log.Fatal(err)
	}
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	back := &url.URL{Scheme: "http", Host: probe.Addr().String()}
	_ = probe.Close()

	proxy := httputil.NewSingleHostReverseProxy(back)
	proxy.Transport = &http.Transport{DisableKeepAlives: true}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(resp *http.Response) error {
		if resp.Request.URL.Path == "/global/event" {
			resp.Body = &stream{ReadCloser: resp.Body}
		}
		return nil
	}
	go func() {
		log.Fatal(http.Serve(front, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if isRefused(r) {
				http.Error(w, "{}", http.StatusInternalServerError)
				return
			}
			proxy.ServeHTTP(w, r)
		})))
	}()
	engine := exec.Command(os.Getenv("FAULTY_ENGINE"), append(os.Args[1:last], back.Port())...)
	engine.Stdout = os.Stdout
	engine.Stderr = os.Stderr
	log.Fatal(engine.Run())
}

type stream struct {
	io.ReadCloser
	frozen bool
}

func (s *stream) Read(p []byte) (int, error) {
	for {
		n, err := s.ReadCloser.Read(p)
		if isOn("drop-stream") {
			return 0, errors.New("dropped")
		}
		s.frozen = s.frozen || isOn("freeze-stream")
		if !s.frozen || err != nil {
			return n, err
		}
	}
}
