package opencode

import (
	"fmt"
	"testing"

	"de-run/internal/engine"
	"de-run/internal/testkit/assert"
)

// heardRequests is a RequestListener that puts what it hears into words.
type heardRequests []string

func (h *heardRequests) Sent(r engine.Request) {
	*h = append(*h, fmt.Sprintf("sent %s child=%t first=%t", r.Model, r.IsChilds, r.IsFirst))
}

func (h *heardRequests) Served(engine.Request) { *h = append(*h, "served") }

func (h *heardRequests) Refused(_ engine.Request, r engine.Refusal) {
	*h = append(*h, fmt.Sprintf("refused retried=%t idle=%t session=%t", !r.RetryAt.IsZero(), r.IsRoundIdle, r.IsForSession))
}

// countedRound has sent its first request.
func countedRound(t *testing.T) (*watchedRound, *heardRequests) {
	w := watch(t)
	heard := &heardRequests{}
	w.session.TellRequests(heard)
	w.hear("message.updated", `{"info":{"id":"u","sessionID":"root","role":"user"}}`)
	w.hearReply("root", "a1")
	w.hearReply("root", "a1")
	assert.Equal(t, "a message that is told twice", *heard, heardRequests{"sent p/m child=false first=true"})
	*heard = nil
	return w, heard
}

func (w *watchedRound) hearReply(session, id string) {
	w.hear("message.updated", fmt.Sprintf(`{"info":{"id":%q,"sessionID":%q,"role":"assistant","providerID":"p","modelID":"m"}}`, id, session))
}

func (w *watchedRound) hearRetry(session string, attempt int, reason string) {
	w.hear("session.status", fmt.Sprintf(`{"sessionID":%q,"status":{"type":"retry","attempt":%d,"message":%q,"next":9000}}`, session, attempt, reason))
}

func TestOnlyARefusalForRateIsToldAsOne(t *testing.T) {
	for reason, want := range map[string]heardRequests{
		"Too Many Requests":           {"refused retried=true idle=true session=false"},
		"Quota exceeded: 10 per min":  {"refused retried=true idle=true session=false"},
		"You exceeded your quota":     nil,
		"WaitingInLine: 7 ahead":      nil,
		"Internal Server Error (500)": nil,
	} {
		w, heard := countedRound(t)
		w.hearRetry("root", 1, reason)
		assert.Equal(t, reason, *heard, want)
	}
}

func TestEachRetryIsOneRequestWhicheverEventShowsIt(t *testing.T) {
	w, heard := countedRound(t)
	w.hearRetry("root", 1, "Bad Gateway")
	w.hearRetry("root", 1, "Bad Gateway")
	w.hear("session.status", `{"sessionID":"root","status":{"type":"busy"}}`)
	w.hearRetry("root", 2, "Bad Gateway")
	w.hearRetry("root", 3, "Bad Gateway")
	w.hear("message.part.delta", `{"sessionID":"root","messageID":"a1","partID":"p","delta":"hi"}`)
	w.hear("message.part.delta", `{"sessionID":"root","messageID":"a1","partID":"p","delta":"hi"}`)
	const retry = "sent p/m child=false first=false"
	assert.Equal(t, "heard", *heard, heardRequests{retry, retry, retry, "served"})
}

func TestARoundIsNotIdleWhileAChildIsRefused(t *testing.T) {
	w, heard := countedRound(t)
	w.hear("session.created", `{"info":{"id":"child","parentID":"root"}}`)
	w.hearReply("child", "c1")
	w.hearRetry("child", 1, "Too Many Requests")
	w.hear("session.error", `{"sessionID":"child","error":{"name":"UnknownError","data":{"message":"\"New session request rate exceeded\""}}}`)
	const first = "sent p/m child=true first=true"
	assert.Equal(t, "heard", *heard, heardRequests{
		first, "refused retried=true idle=false session=false", first, "refused retried=false idle=false session=true",
	})
}

func TestRequestsWhoseEventsWereLostAreCounted(t *testing.T) {
	w := watch(t, prompt, reply("tool-calls"), compact, summaryReply, goOn, reply("stop"))
	heard := &heardRequests{}
	w.session.TellRequests(heard)
	for range 2 {
		w.resync(t.Context(), w.catchUp)
		w.publish()
	}
	assert.Equal(t, "requests", len(*heard), 3)
}
