package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Kind is a failure's stable class, which users see as error_kind.
type Kind string

// The kinds of failure.
const (
	KindAuth       Kind = "auth"
	KindConsent    Kind = "consent"
	KindRateLimit  Kind = "rate_limit"
	KindQuota      Kind = "quota"
	KindModel      Kind = "model"
	KindContext    Kind = "context"
	KindProvider   Kind = "provider"
	KindEngine     Kind = "engine"
	KindCrash      Kind = "crash"
	KindTimeout    Kind = "timeout"
	KindBudget     Kind = "budget"
	KindLoop       Kind = "loop"
	KindNoAnswer   Kind = "no_answer"
	KindSession    Kind = "session"
	KindCheck      Kind = "check"
	KindSchema     Kind = "schema"
	KindWorkspace  Kind = "workspace"
	KindDependency Kind = "dependency"
	KindUsage      Kind = "usage"
)

// Message names an entry of the catalogue, with the values that fill it. Words
// are chosen only when it is shown, in the language of whoever reads it.
type Message struct {
	Code string            `json:"code"`
	Args map[string]string `json:"args,omitempty"`
}

// NewMessage makes a Message from a code and name, value pairs.
func NewMessage(code string, pairs ...any) Message {
	m := Message{Code: code}
	if len(pairs) > 0 {
		m.Args = make(map[string]string, len(pairs)/2)
	}
	for i := 0; i+1 < len(pairs); i += 2 {
		name := fmt.Sprint(pairs[i])
		m.Args[name] = fmt.Sprint(pairs[i+1])
		err, _ := pairs[i+1].(error)
		if fault, isFault := errors.AsType[*Fault](err); isFault {
			encoded, _ := json.Marshal(fault.Message) // strings always encode
			m.Args[name+innerSuffix] = string(encoded)
		}
	}
	return m
}

// innerSuffix ends the name of a value that holds, as JSON, the fault given for the name before it.
const innerSuffix = "_fault"

// Inner returns the values that were given as faults, by name. They too must be put into words.
func (m Message) Inner() map[string]Message {
	inner := map[string]Message{}
	for key, encoded := range m.Args {
		var message Message
		name, isInner := strings.CutSuffix(key, innerSuffix)
		if isInner && json.Unmarshal([]byte(encoded), &message) == nil {
			inner[name] = message
		}
	}
	return inner
}

// Fault is an error as data. The catalogue has its cause under Code, and its
// hint under Code + ".hint".
type Fault struct {
	Kind Kind `json:"kind"`
	Message
	// Engine is the engine's own error object, which users get unchanged.
	Engine json.RawMessage `json:"engine,omitempty"`
	// Where comes before the cause. It places the caller's input: one item of a tasks file, or the text of a send.
	Where *Message `json:"where,omitempty"`
}

// Fail makes a Fault from a code and name, value pairs.
func Fail(kind Kind, code string, pairs ...any) *Fault {
	return &Fault{Kind: kind, Message: NewMessage(code, pairs...)}
}

// Usage makes a Fault for bad input.
func Usage(code string, pairs ...any) *Fault { return Fail(KindUsage, code, pairs...) }

// Error is for logs; users get the catalogue's words.
func (f *Fault) Error() string { return fmt.Sprint(f.Code, " ", f.Args) }

// AsFault returns the first Fault in err, or wraps err as the cause of one with the given code.
// Errors that were joined to that Fault become its OtherCauses.
func AsFault(err error, kind Kind, code string) *Fault {
	if err == nil {
		return nil
	}
	first, found := errors.AsType[*Fault](err)
	if !found {
		return Fail(kind, code, "cause", err)
	}
	isFirst := func(cause Message) bool { return cause.Code == first.Code && maps.Equal(cause.Args, first.Args) }
	others := slices.DeleteFunc(causesOf(err), isFirst)
	if len(others) == 0 {
		return first
	}
	others = append(first.OtherCauses(), others...)
	encoded, _ := json.Marshal(others[:min(len(others), maxOtherCauses)]) // strings always encode
	joined := *first
	joined.Args = map[string]string{}
	maps.Copy(joined.Args, first.Args)
	joined.Args[otherCausesArg] = string(encoded)
	return &joined
}

const (
	// otherCausesArg holds a list of messages, as JSON. A field of its own would shut older builds out of a task that stores it.
	otherCausesArg = "other_causes"
	maxOtherCauses = 5
)

// OtherCauses returns what else went wrong at the same time.
func (f *Fault) OtherCauses() (causes []Message) {
	_ = json.Unmarshal([]byte(f.Args[otherCausesArg]), &causes) // most faults have none
	return causes
}

// causesOf returns a message for each of the errors that err joins.
func causesOf(err error) (causes []Message) {
	fault, hasFault := errors.AsType[*Fault](err)
	if !hasFault {
		return []Message{NewMessage("usage.other", "cause", err)}
	}
	for wrapper := err; wrapper != nil; wrapper = errors.Unwrap(wrapper) {
		if joined, isJoined := wrapper.(interface{ Unwrap() []error }); isJoined {
			for _, part := range joined.Unwrap() {
				causes = append(causes, causesOf(part)...)
			}
			return causes
		}
	}
	return []Message{fault.Message}
}
