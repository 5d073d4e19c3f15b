package acp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"sync"
)

// The protocol's Go library disconnects when 1,024 notifications wait, and on a line of over 10 MiB.
// Real agents do both, so this file is the little of JSON-RPC that a client needs.

// maxLineBytes keeps an agent that never ends its line from taking all memory.
const maxLineBytes = 256 << 20

// The codes of errors that have a meaning.
const (
	codeAuthRequired   = -32000
	codeUnreadable     = -32700
	codeInvalidRequest = -32600
	codeUnknownMethod  = -32601
)

// message is a request, a notification or a reply from the agent.
type message struct {
	ID             json.RawMessage
	Method         string
	Params, Result json.RawMessage
	Error          *rpcError
}

// refusesUnreadLine is true for the reply to a line that the agent could not read, such as one too long for it. That reply has no ID.
func (m *message) refusesUnreadLine() bool {
	lacksID := m.ID == nil || string(m.ID) == "null"
	return lacksID && m.Error != nil && (m.Error.Code == codeUnreadable || m.Error.Code == codeInvalidRequest)
}

type outgoing struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// UnmarshalJSON takes an error of any other shape, such as a mere string, for its message.
func (e *rpcError) UnmarshalJSON(raw []byte) error {
	type fields rpcError
	if decode(raw, (*fields)(e)) != nil && json.Unmarshal(raw, &e.Message) != nil {
		e.Message = string(raw)
	}
	return nil
}

func (e *rpcError) Error() string { return e.failure().text }

// connection speaks JSON-RPC with one agent, one message on each line.
type connection struct {
	outbox *queue[outgoing]
	// closed is closed once all that the agent wrote has been handed on.
	closed chan struct{}

	mu     sync.Mutex
	lastID int
	// waiting has what takes the reply to each open request.
	waiting map[string]func(*message)
}

func newConnection() *connection {
	return &connection{outbox: newQueue[outgoing](), closed: make(chan struct{}), waiting: map[string]func(*message){}}
}

// request does not block. The reader calls onReply, after it has handed on all that came before the reply.
func (c *connection) request(method string, params any, onReply func(*message)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.waiting[id] = onReply
	c.outbox.put(outgoing{ID: json.RawMessage(id), Method: method, Params: params})
}

func (c *connection) notify(method string, params any) {
	c.outbox.put(outgoing{Method: method, Params: params})
}

func (c *connection) reply(id json.RawMessage, result any) {
	c.outbox.put(outgoing{ID: id, Result: result})
}

func (c *connection) refuse(id json.RawMessage, code int, text string) {
	c.outbox.put(outgoing{ID: id, Error: &rpcError{Code: code, Message: text}})
}

// write returns when the agent takes no more input, or has no more output.
func (c *connection) write(to io.Writer) {
	lines := json.NewEncoder(to)
	lines.SetEscapeHTML(false)
	for {
		select {
		case <-c.closed:
			return
		case <-c.outbox.filled:
		}
		for _, m := range c.outbox.takeAll() {
			m.Version = "2.0"
			if lines.Encode(m) != nil {
				return
			}
		}
	}
}

// listener takes all but replies. Neither method may block.
type listener interface {
	onMessage(m *message)
	// onStrayLine takes a line that is no message.
	onStrayLine(line []byte)
}

var errLineTooLong = errors.New("it wrote a line of more than 256 MiB")

// read returns at the end of the agent's output.
func (c *connection) read(from io.Reader, l listener) error {
	lines := bufio.NewReaderSize(from, 64<<10)
	for {
		line, err := readLine(lines)
		if errors.Is(err, errLineTooLong) {
			return err
		}
		c.handOn(bytes.TrimSpace(line), l)
		if err != nil {
			return nil //nolint:nilerr // a pipe that was closed at either end has ended
		}
	}
}

// readLine's result is good until its next call.
func readLine(lines *bufio.Reader) ([]byte, error) {
	var start []byte
	for len(start) <= maxLineBytes {
		part, err := lines.ReadSlice('\n')
		isLastPart := !errors.Is(err, bufio.ErrBufferFull)
		if isLastPart && start == nil {
			return part, err
		}
		start = append(start, part...)
		if isLastPart {
			return start, err
		}
	}
	return nil, errLineTooLong
}

func (c *connection) handOn(line []byte, l listener) {
	if len(line) == 0 {
		return
	}
	m := &message{}
	isJSON := decode(line, m) == nil
	switch {
	case isJSON && m.Method != "":
		l.onMessage(m)
	case isJSON && c.deliverReply(m):
	default:
		l.onStrayLine(line)
	}
}

func (c *connection) deliverReply(m *message) (wasAwaited bool) {
	id := string(bytes.Trim(m.ID, `"`))
	c.mu.Lock()
	// With several requests open, there is no telling which the agent could not read.
	if m.refusesUnreadLine() && len(c.waiting) == 1 {
		id = strconv.Itoa(c.lastID)
	}
	onReply, wasAwaited := c.waiting[id]
	delete(c.waiting, id)
	c.mu.Unlock()
	if wasAwaited {
		onReply(m)
	}
	return wasAwaited
}

// messageMark is in every message, once.
var messageMark = []byte(`"jsonrpc"`)

// looksLikeMessage is true for a line that is a part of a message, or has one mixed with other output.
func looksLikeMessage(line []byte) bool {
	return bytes.Contains(line, messageMark) && !json.Valid(line)
}
