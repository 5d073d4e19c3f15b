package engine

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
	"time"

	"de-run/internal/api"
)

const (
	callLimit = 30 * time.Second
	// A directory's first call may wait for a plugin to install.
	slowLimit = 2 * time.Minute
	// A shorter key is a placeholder, and could be an ordinary word of an answer.
	minSecret = 16
)

type client struct {
	base, auth string
	http       *http.Client
	// life ends with the engine.
	life context.Context
	end  context.CancelFunc

	mu      sync.Mutex
	secrets []string
}

func (c *client) init(addr, user, password string) {
	c.base, c.secrets = "http://"+addr, []string{password}
	c.auth = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	// No proxy. An idle connection goes before the engine would drop it under a POST.
	c.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: 2 * time.Second, DisableCompression: true}}
	c.life, c.end = context.WithCancel(context.Background())
}

func (c *client) close() {
	c.end()
	c.http.CloseIdleConnections()
}

func (c *client) keepSecret(secret string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(secret) >= minSecret && !slices.Contains(c.secrets, secret) {
		c.secrets = append(c.secrets, secret)
	}
}

// hide keeps the password and provider keys out of what is stored: a provider or a model may repeat them.
func (c *client) hide(text string) string {
	c.mu.Lock()
	secrets := c.secrets
	c.mu.Unlock()
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// refusal is a reply that is not the one asked for. Unlike a lost connection, its status says whether the call was carried out.
type refusal struct {
	route  string
	status int
	name   string
	detail string
}

func (r *refusal) Error() string {
	return strings.Join(strings.Fields(fmt.Sprintf("%s: HTTP %d %s %s", r.route, r.status, r.name, r.detail)), " ")
}

func (c *client) refuse(route string, resp *http.Response) error {
	var body struct {
		Name string
		Data struct {
			Path, Message string
			Issues        []struct{ Message string }
		}
	}
	_ = json.NewDecoder(resp.Body).Decode(&body) // the status alone will do
	detail := body.Data.Path + " " + unquoted(body.Data.Message)
	for _, issue := range body.Data.Issues {
		detail += " " + issue.Message
	}
	route, _, _ = strings.Cut(route, "?")
	return &refusal{route, resp.StatusCode, body.Name, api.Clip(c.hide(strings.TrimSpace(detail)), 400)}
}

func (c *client) open(ctx context.Context, method, route, dir string, in any) (*http.Response, error) {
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
	if html := strings.Contains(resp.Header.Get("Content-Type"), "html"); html || resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		if html {
			return nil, &refusal{route: req.URL.Path, status: resp.StatusCode, name: "text/html"}
		}
		return nil, c.refuse(route, resp)
	}
	return resp, nil
}

// call always has a deadline, and ends when the engine does.
func (c *client) call(ctx context.Context, method, route, dir string, in, out any) (http.Header, error) {
	limit := callLimit
	if _, set := ctx.Deadline(); set {
		limit = slowLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	resp, err := c.open(ctx, method, route, dir, in)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	raw, err := io.ReadAll(resp.Body)
	if err == nil && out != nil && decode(raw, out) != nil {
		err = &refusal{route: resp.Request.URL.Path, status: resp.StatusCode, name: "unexpected body"}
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
