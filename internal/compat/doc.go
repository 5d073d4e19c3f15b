// Package compat tests the two promises to users: a program written against a
// release keeps working, and what a release stored opens whole.
//
// Each folder of testdata is the record of one release, made from its binary:
//
//	files.jsonl      a state folder that the release wrote, and the caller's git repository
//	de-run.sql       the database of that state folder
//	engine.sql       the engine's table of sessions
//	scenarios.jsonl  commands on those files, with the release's exit codes and output
//	flags.txt        each flag of each verb, and the prefixes that stand for it
//	codes.txt        each fault that the release can store, and the names of its values
//	tools.json       the MCP tools and their inputs
//
// The tests build today's binary and hold it to every record. Additions pass,
// and so do new words for a message. A record is not edited to make a test pass,
// unless it holds a wrong result that has been corrected.
//
// To pin a new release, which needs `make engines`:
//
//	go test -tags pin ./internal/compat -run TestPinARelease -v -args -release /path/to/de-run
package compat
