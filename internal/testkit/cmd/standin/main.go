// Standin is a small engine that starts in milliseconds. Like OpenCode it reads its config, calls the
// model that the config names, and really runs the model's tool calls. It speaks the part of the API
// that de-run uses. The contract tests hold it to the behaviour of the real engines.
//
//	standin --version
//	standin serve --hostname HOST --port N
//	standin run --model PROVIDER/MODEL PROMPT
//	standin db path
//
// Under a file name that contains "deveco" it has DevEco's variables, folders and routes.
//
// It can also do what a real engine cannot be made to do: see StandInSwitch, the prompt
// faults and EngineError in package testkit.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"de-run/internal/testkit"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: standin --version | serve | run | db path")
	}
	product, err := productNamed(os.Args[0])
	must(err)
	verb := os.Args[1]
	args := os.Args[2:]
	switch verb {
	case "--version":
		fmt.Println(version())
	case "db":
		fmt.Println(product.database())
	case "serve":
		must(serve(product, args))
	case "run":
		must(runPrompt(product, args))
	default:
		log.Fatalf("standin: unknown command %q", verb)
	}
}

// must ends the stand-in. An engine that went on without its database would make a test fail far from the cause.
func must(err error) {
	if err != nil {
		log.Fatal("standin: ", err)
	}
}

func serve(product product, args []string) error {
	flags := flag.NewFlagSet("serve", flag.ContinueOnError)
	host := flags.String("hostname", "127.0.0.1", "the address to listen on")
	port := flags.String("port", "0", "the port to listen on")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if isOn(testkit.ExitAtStart) {
		log.Print(switchValue(testkit.ExitAtStart))
		os.Exit(3)
	}
	if isOn(testkit.IgnoreSIGTERM) {
		signal.Ignore(syscall.SIGTERM, os.Interrupt)
	}
	engine, err := newEngine(product)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(*host, *port))
	if err != nil {
		return err
	}
	handler := newServer(engine).handler()
	fmt.Printf("%s server listening on http://%s\n", product.name, listener.Addr())
	return http.Serve(listener, handler)
}

// runPrompt plays a main agent: one prompt in the working directory, with no server.
func runPrompt(product product, args []string) error {
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	title := flags.String("title", "", "the session's title")
	model := flags.String("model", "", "provider/model")
	if err := flags.Parse(args); err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	engine, err := newEngine(product)
	if err != nil {
		return err
	}
	defer engine.disposeAll()
	instance, err := engine.instances.load(dir)
	if err != nil {
		return err
	}
	session := engine.createSession(session{Title: *title, Directory: instance.dir})
	text := part{Type: partText, Text: strings.Join(flags.Args(), " ")}
	last := engine.promptAndWait(instance, session, prompt{Model: parseModel(*model), Parts: []part{text}})
	if last.Info.Error != nil {
		return last.Info.Error
	}
	fmt.Println(last.text())
	return nil
}
