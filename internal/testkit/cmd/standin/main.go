// Standin is a small engine for what a real one cannot be made to do: DevEco's
// own errors, a broken start, a run on Windows, and rounds that cost nothing.
// It speaks the part of the API that de-run uses, and calls no model. Under a
// name that contains "deveco" it also has DevEco's routes and provider.
//
//	standin --version
//	standin serve --hostname H --port N
//
// # Prompts
//
// Each line of a prompt is a step, and any other line is passed over. After
// the last step the round answers "done", so most prompts are answered at once.
//
//	say=TEXT         answer TEXT in place of "done"
//	narrate=TEXT     say TEXT and go on
//	calls=N          make N tool calls, which do nothing
//	hang             wait until the round is aborted
//	await=FILE       wait until FILE exists
//	child=FILE       run a tool whose process lasts until the round is aborted; FILE gets its PID
//	daemon=FILE      the same, but the tool returns and leaves its process running
//	background=FILE  start a background child, which wakes its parent once FILE exists
//	retry=TEXT       report a retry for this reason
//	error=JSON       end the round with this error
//	first=N          skip the later steps, except the first N times that the session gets this prompt
//	stay-busy        after the answer, report the session busy until it is aborted
//	wrap-ids         after the answer, wrap the ID clock: the session ignores later prompts
//	unreadable       from here on, the session's transcript answers 400
//
// These two must be the whole prompt:
//
//	drop             accept the prompt and store nothing
//	no-reply         store the prompt and go idle
//
// A tool's process ends by itself after ten minutes.
//
// # Environment
//
// OPENCODE_SERVER_USERNAME and OPENCODE_SERVER_PASSWORD (DEVECO_* as DevEco)
// are the login. STANDIN_DIR is optional. It names a folder that keeps sessions
// across restarts, whose file "requests" gets a line for each request, and in
// which each of these files turns a fault on:
//
//	exit            print the file and exit 3 at the start
//	html            answer every route with a web page
//	other-api       answer every route with OpenCode 2's kind of 404
//	old             lack the routes for prompts and questions
//	version         the file holds the version to report
//	ignore-sigterm  outlive SIGTERM and SIGINT
//	no-consent      DevEco's agreement is not accepted
//	logged-out      DevEco's provider is missing, until a refresh after the file has gone
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

func main() {
	log.SetFlags(0)
	switch verb := append(os.Args, "")[1]; verb {
	case "--version":
		fmt.Println(version())
	case "serve":
		log.Fatal(serve(os.Args[2:]))
	case "sleep":
		time.Sleep(10 * time.Minute)
	default:
		log.Fatalf("standin: unknown command %q", verb)
	}
}

func serve(args []string) error {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	host, port := flags.String("hostname", "127.0.0.1", ""), flags.String("port", "0", "")
	_ = flags.Parse(args) // it exits
	if on("exit") {
		log.Print(read("exit"))
		os.Exit(3)
	}
	if on("ignore-sigterm") {
		signal.Ignore(syscall.SIGTERM, os.Interrupt)
	}
	name := "opencode"
	if strings.Contains(strings.ToLower(filepath.Base(os.Args[0])), "deveco") {
		name = "deveco"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(*host, *port))
	if err != nil {
		return err
	}
	handler := newEngine(name).handler()
	fmt.Printf("%s server listening on http://%s\n", name, listener.Addr())
	return http.Serve(listener, handler)
}

func version() string { return cmp.Or(strings.TrimSpace(read("version")), "1.0.0-standin") }

// kept is the path of a file in STANDIN_DIR, or "", which no call can open.
func kept(name string) string {
	if dir := os.Getenv("STANDIN_DIR"); dir != "" {
		return filepath.Join(dir, name)
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func on(fault string) bool { return exists(kept(fault)) }

func read(name string) string {
	content, _ := os.ReadFile(kept(name))
	return string(content)
}
