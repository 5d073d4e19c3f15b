package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// floor is the least that a client can do: the same engine calls as de-run, from
// this process, with no start-up, storage, git or guard.
type floor struct {
	user *user
	base string
	// dir is the directory that the calls are about.
	dir  string
	pid  int
	stop func()
	// idle has a channel for each session, which gets its idle events.
	idle *sync.Map
}

func (b *bench) newFloor(u *user) *floor {
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	port := strconv.Itoa(probe.Addr().(*net.TCPAddr).Port)
	check(probe.Close())
	f := &floor{user: u, base: "http://127.0.0.1:" + port, dir: u.project, idle: new(sync.Map)}
	server := u.command(u.Command(), "serve", "--hostname", "127.0.0.1", "--port", port)
	server.Dir = must(os.MkdirTemp(u.Dir, "cwd"))
	server.Env = append(server.Env, u.Var("SERVER_PASSWORD", password))
	out := bufio.NewScanner(must(server.StdoutPipe()))
	check(server.Start())
	f.pid = server.Process.Pid
	f.stop = sync.OnceFunc(func() {
		check(server.Process.Kill())
		_ = server.Wait()
	})
	b.cleanUps = append(b.cleanUps, f.stop)
	for out.Scan() && !strings.Contains(out.Text(), "listening on") {
		continue
	}
	f.call(http.MethodGet, "/global/health", "")
	go f.follow(f.open(http.MethodGet, "/global/event", ""))
	for _, route := range []string{"/config/providers", "/config", "/agent"} {
		f.call(http.MethodGet, route, "")
	}
	return f
}

// in is the same engine, in another directory.
func (f *floor) in(dir string) *floor {
	other := *f
	other.dir = dir
	return &other
}

const (
	password = "bench"
	// stallLimit ends the benchmark when a stock engine stalls, as one does with many large directories.
	stallLimit = 5 * time.Minute
)

func (f *floor) open(method, route, body string) io.ReadCloser {
	req := must(http.NewRequest(method, f.base+route+"?directory="+url.QueryEscape(f.dir), strings.NewReader(body)))
	req.SetBasicAuth("opencode", password)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil || resp.StatusCode >= http.StatusMultipleChoices {
		log.Panic(route, resp, err)
	}
	return resp.Body
}

func (f *floor) call(method, route, body string) string {
	reply := f.open(method, route, body)
	defer reply.Close()
	return string(must(io.ReadAll(reply)))
}

func (f *floor) follow(stream io.ReadCloser) {
	defer stream.Close()
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if _, rest, found := strings.Cut(line, `"sessionID":"`); found && strings.Contains(line, `"type":"session.idle"`) {
			session, _, _ := strings.Cut(rest, `"`)
			if idle, watched := f.idle.LoadAndDelete(session); watched {
				close(idle.(chan struct{}))
			}
		}
	}
}

func (f *floor) newSession() string {
	var session struct{ ID string }
	check(json.Unmarshal([]byte(f.call(http.MethodPost, "/session", `{"title":"floor"}`)), &session))
	return session.ID
}

func (f *floor) prompt(session, text string) {
	f.call(http.MethodPost, "/session/"+session+"/prompt_async",
		fmt.Sprintf(`{"model":{"providerID":"mock","modelID":"m"},"parts":[{"type":"text","text":%q}]}`, text))
}

func (f *floor) abort(session string) { f.call(http.MethodPost, "/session/"+session+"/abort", "") }

// task runs a prompt in a new session, and returns the transcript.
func (f *floor) task(text string) string {
	session := f.newSession()
	idle := make(chan struct{})
	f.idle.Store(session, idle)
	f.prompt(session, text)
	select {
	case <-idle:
	case <-time.After(stallLimit):
		log.Panicf("the floor's engine has not ended a task in %v", stallLimit)
	}
	f.call(http.MethodGet, "/session/status", "")
	return f.call(http.MethodGet, "/session/"+session+"/message", "")
}
