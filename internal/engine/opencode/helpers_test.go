package opencode

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"de-run/internal/proc"
	"de-run/internal/timing"
)

const password = "PASSWORD0123456789ABCDEFGH"

// serving is a server that answers each path with its JSON, and any other with 404. Of limits it heeds only 1.
func serving(t *testing.T, replies map[string]string) *server {
	t.Helper()
	return handledBy(t, func(w http.ResponseWriter, r *http.Request) {
		reply, found := replies[r.URL.Path]
		if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		if messages := strings.Split(reply, `,{"info"`); r.URL.Query().Get("limit") == "1" && len(messages) > 1 {
			reply = `[{"info"` + messages[len(messages)-1]
		}
		_, _ = fmt.Fprint(w, reply)
	})
}

func handledBy(t *testing.T, handler http.HandlerFunc) *server {
	t.Helper()
	fake := httptest.NewServer(handler)
	s := &server{configKeeper: &configKeeper{}, child: &proc.Child{}, client: newClient(fake.Listener.Addr().String(), "user", password, timing.Default().Engine)}
	t.Cleanup(fake.Close)
	t.Cleanup(s.close)
	return s
}

// fakeMessage is a message before it has its place in a session: the fields of its info, and those of each part.
type fakeMessage struct {
	info  string
	parts []string
}

func user(parts ...string) fakeMessage {
	return fakeMessage{`"role":"user","summary":{"diffs":[]}`, parts}
}

// reply is a completed assistant message of 10 tokens.
func reply(finish string, parts ...string) fakeMessage {
	return fakeMessage{fmt.Sprintf(`"role":"assistant","finish":%q,"time":{"completed":9},"tokens":{"total":10}`, finish), parts}
}

func (s fakeMessage) with(fields string) fakeMessage {
	return fakeMessage{s.info + "," + fields, s.parts}
}

func text(words string) string { return fmt.Sprintf(`"type":"text","text":%q`, words) }

func synthetic(words string) string { return text(words) + `,"synthetic":true` }

func bash(command string) string {
	return fmt.Sprintf(`"type":"tool","tool":"bash","state":{"status":"completed","input":{"command":%q},"metadata":{"exit":0}}`, command)
}

func delegate(child string, background bool) string {
	return fmt.Sprintf(`"type":"tool","tool":"task","state":{"status":"completed","input":{"description":%[1]q},"metadata":{"sessionId":%[1]q,"background":%t}}`, child, background)
}

var (
	prompt       = user(text("do it"))
	compact      = user(`"type":"compaction"`)
	summaryReply = reply("stop", text("SUMMARY")).with(`"summary":true`)
	goOn         = user(synthetic("Continue"))
)

// stored is a session's messages as the engine lists them. Their IDs are its own and a number.
func stored(session string, messages ...fakeMessage) string {
	var all []string
	for i, m := range messages {
		var parts []string
		for j, p := range m.parts {
			parts = append(parts, fmt.Sprintf(`{"id":"%s%d.%d",%s}`, session, i, j, p))
		}
		all = append(all, fmt.Sprintf(`{"info":{"id":"%s%d","time":{"created":%d},%s},"parts":[%s]}`, session, i, 100+i, m.info, strings.Join(parts, ",")))
	}
	return "[" + strings.Join(all, ",") + "]"
}

// tree serves sessions by ID. The round's own is "root".
func tree(t *testing.T, sessions map[string][]fakeMessage) *session {
	t.Helper()
	replies := map[string]string{}
	for id, messages := range sessions {
		replies["/session/"+id+"/message"] = stored(id, messages...)
	}
	return &session{id: "root", server: serving(t, replies)}
}
