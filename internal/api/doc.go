// Package api holds the JSON that users see, the requests that reach the
// supervisor, and the kinds of failure. It knows no words and does no I/O.
package api
