package opencode

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"de-run/internal/api"
	"de-run/internal/engine/driverkit"
	"de-run/internal/timing"
)

// A key shorter than minSecret is a placeholder, and could be an ordinary word of an answer.
const minSecret = 16

// maxBody limits a reply, which may be a page of messages with whole files in them. maxErrorBody limits an error.
const (
	maxBody      = 1 << 30
	maxErrorBody = 4 << 20
)

// client makes the HTTP calls to one engine.
type client struct {
	base, auth string
	http       *http.Client
	timing     timing.Engine
	// ctx ends with the engine.
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex
	secrets driverkit.Secrets
}

func newClient(addr, user, password string, limits timing.Engine) *client {
	ctx, cancel := context.WithCancel(context.Background())
	// A transport of its own uses no proxy.
	transport := &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: limits.IdleConnection, DisableCompression: true}
	return &client{
		base:    "http://" + addr,
		auth:    "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)),
		http:    &http.Client{Transport: transport},
		timing:  limits,
		ctx:     ctx,
		cancel:  cancel,
		secrets: driverkit.Secrets{password},
	}
}

func (c *client) close() {
	c.cancel()
	c.http.CloseIdleConnections()
}

func (c *client) addSecret(secret string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(secret) >= minSecret && !slices.Contains(c.secrets, secret) {
		c.secrets = append(c.secrets, secret)
	}
}

// redact keeps the password and provider keys out of what is stored: a provider or a model may repeat them.
func (c *client) redact(text string) string {
	c.mu.Lock()
	secrets := c.secrets
	c.mu.Unlock()
	return secrets.Redact(text)
}

// httpError is a reply that is not the one asked for. Unlike a lost connection, its status says whether the call was carried out.
type httpError struct {
	route  string
	status int
	name   string
	detail string
}

func (r *httpError) Error() string {
	return strings.Join(strings.Fields(fmt.Sprintf("%s: HTTP %d %s %s", r.route, r.status, r.name, r.detail)), " ")
}

func (c *client) readError(route string, resp *http.Response) error {
	var body struct {
		Name string
		Data struct {
			Path, Message string
			Issues        []struct{ Message string }
		}
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxErrorBody)).Decode(&body) // the status alone will do
	detail := body.Data.Path + " " + withoutConfigQuote(body.Data.Message)
	for _, issue := range body.Data.Issues {
		detail += " " + issue.Message
	}
	route, _, _ = strings.Cut(route, "?")
	return &httpError{route: route, status: resp.StatusCode, name: body.Name, detail: api.Clip(c.redact(strings.TrimSpace(detail)), 400)}
}

// send returns a successful response, whose body the caller must close.
func (c *client) send(ctx context.Context, method, route, dir string, in any) (*http.Response, error) {
	var body io.Reader
	if in != nil {
		raw, err := json.Marshal(in)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(raw)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+route, body)
	if err != nil {
		return nil, err
	}
	if dir != "" {
		query := req.URL.Query()
		query.Set("directory", dir)
		req.URL.RawQuery = query.Encode()
	}
	req.Header.Set("Authorization", c.auth)
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s: %w", req.URL.Path, e.Err)
	}
	// An unknown route answers 200 with the web interface.
	if strings.Contains(resp.Header.Get("Content-Type"), "html") {
		defer resp.Body.Close()
		return nil, &httpError{route: req.URL.Path, status: resp.StatusCode, name: "text/html"}
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, c.readError(route, resp)
	}
	return resp, nil
}

// call always has a deadline, and ends when the engine does.
func (c *client) call(ctx context.Context, method, route, dir string, in, out any) (http.Header, error) {
	limit := c.timing.Call
	if _, set := ctx.Deadline(); set {
		limit = c.timing.SlowCall
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	resp, err := c.send(ctx, method, route, dir, in)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	raw, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxBody))
	if err == nil && out != nil && decode(raw, out) != nil {
		err = &httpError{route: resp.Request.URL.Path, status: resp.StatusCode, name: "unexpected body"}
	}
	return resp.Header, err
}

// decode passes over an inner field of another type than expected: tools and plugins fill some freely.
func decode(raw []byte, out any) error {
	err := json.Unmarshal(raw, out)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && e.Field != "" {
		return nil
	}
	return err
}

func (c *client) get(ctx context.Context, route, dir string, out any) error {
	_, err := c.call(ctx, http.MethodGet, route, dir, nil, out)
	return err
}

func (c *client) post(ctx context.Context, route, dir string, in, out any) error {
	_, err := c.call(ctx, http.MethodPost, route, dir, in, out)
	return err
}
