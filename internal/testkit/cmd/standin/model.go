package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"de-run/internal/testkit"
)

// model is one model of an OpenAI-compatible provider.
type model struct {
	modelRef
	baseURL, key string
	usableTokens int
	prices       prices
	seesPictures bool
}

func (m model) isFullAt(tokens int) bool { return m.usableTokens > 0 && tokens >= m.usableTokens }

func (m model) costOf(used tokens) float64 {
	return (float64(used.Input)*m.prices.Input + float64(used.Output)*m.prices.Output) / 1e6
}

type chatRequest struct {
	Model    string        `json:"model"`
	Stream   bool          `json:"stream"`
	Messages []chatMessage `json:"messages"`
	Tools    []toolCall    `json:"tools,omitempty"`
}

type chatMessage struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	pictures   []string
}

// toolCall is a call, or with only a name the offer of a tool.
type toolCall struct {
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments,omitempty"`
}

// chunk is one event of the reply's stream. The scripted model sends each tool call whole.
type chunk struct {
	Choices []struct {
		Delta struct {
			Content   string
			ToolCalls []toolCall `json:"tool_calls"`
		}
		FinishReason string `json:"finish_reason"`
	}
	Usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Details    struct {
			Cached int `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

// completion is what one call gave, up to its end or its error.
type completion struct {
	text       string
	calls      []toolCall
	finish     string
	tokens     tokens
	retryAfter time.Duration
}

const finishFiltered = "content-filter"

var modelClient = &http.Client{Transport: &http.Transport{Proxy: proxyFor, MaxIdleConnsPerHost: 32, IdleConnTimeout: 5 * time.Second}}

// proxyFor sends even loopback through the proxy unless no_proxy names it, as the real engine does and Go would not.
func proxyFor(r *http.Request) (*url.URL, error) {
	proxy := os.Getenv("http_proxy")
	direct := strings.Split(os.Getenv("no_proxy"), ",")
	if proxy == "" || slices.Contains(direct, "*") || slices.Contains(direct, r.URL.Hostname()) {
		return nil, nil
	}
	return url.Parse(proxy)
}

// complete makes one call. A refusal by the provider is an *engineError.
func (m model) complete(ctx context.Context, chat []chatMessage, tools []tool, onText func(delta string)) (completion, error) {
	if !m.seesPictures {
		chat = withoutPictures(chat)
	}
	body := chatRequest{Model: m.ModelID, Stream: true, Messages: chat}
	for _, t := range tools {
		body.Tools = append(body.Tools, toolCall{Type: "function", Function: function{Name: t.name}})
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.baseURL+"/chat/completions", bytes.NewReader(encode(body)))
	if err != nil {
		return completion{}, err
	}
	request.Header.Set("Authorization", "Bearer "+m.key)
	request.Header.Set(testkit.SentAtHeader, time.Now().Format(time.RFC3339Nano))
	response, err := modelClient.Do(request)
	if err != nil {
		return completion{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without it the engine chooses
		return completion{retryAfter: time.Duration(seconds) * time.Second}, refusal(response)
	}
	return readCompletion(response.Body, onText)
}

func readCompletion(stream io.Reader, onText func(delta string)) (completion, error) {
	got := completion{finish: "unknown"}
	for event, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: math.MaxInt32}) {
		if err != nil {
			return got, err
		}
		if event.Data == "[DONE]" {
			continue
		}
		var next chunk
		if err := json.Unmarshal([]byte(event.Data), &next); err != nil {
			return got, err
		}
		got.tokens.Total += next.Usage.Prompt + next.Usage.Completion
		got.tokens.Input += next.Usage.Prompt - next.Usage.Details.Cached
		got.tokens.Output += next.Usage.Completion
		got.tokens.Cache.Read += next.Usage.Details.Cached
		for _, choice := range next.Choices {
			if delta := choice.Delta.Content; delta != "" {
				got.text += delta
				onText(delta)
			}
			got.calls = append(got.calls, choice.Delta.ToolCalls...)
			got.finish = cmp.Or(strings.ReplaceAll(choice.FinishReason, "_", "-"), got.finish)
		}
	}
	return got, nil
}

func refusal(response *http.Response) *engineError {
	raw, _ := io.ReadAll(response.Body) // the status alone will do
	var body struct {
		Error struct{ Message, Code string }
	}
	_ = json.Unmarshal(raw, &body)
	code := response.StatusCode
	failure := &engineError{Name: errorAPI, Data: errorData{
		Message:      cmp.Or(body.Error.Message, response.Status),
		StatusCode:   code,
		IsRetryable:  code == http.StatusTooManyRequests || code >= http.StatusInternalServerError,
		ResponseBody: string(raw),
	}}
	switch body.Error.Code {
	case "context_length_exceeded":
		failure.Name = errorOverflow
	case testkit.EngineErrorCode:
		failure = &engineError{}
		must(json.Unmarshal([]byte(body.Error.Message), failure))
	}
	return failure
}
