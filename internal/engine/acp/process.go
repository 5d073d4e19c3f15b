package acp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/panics"
	"de-run/internal/proc"
	"de-run/internal/timing"
)

// process is a running agent.
type process struct {
	launch  engine.Launch
	profile *profile
	timing  timing.Engine
	holders *holders
	child   *proc.Child
	conn    *connection
	output  *output
	hello   handshake
	ledger  ledger
	// optionLimits follow the choice of engine, as the refusals do, and not the handshake.
	optionLimits []api.Message
	// readErr is why the agent's output was no longer read. It is set before conn is closed.
	readErr error

	mu sync.Mutex
	// held has the sessions that the agent has in memory, by ID.
	held map[string]*heldSession
	// creators has the task for which each session was created by this process, or "" while no task has taken it.
	creators map[string]string
	// isBeingEnded means that the agent is ended for working on after a stop.
	isBeingEnded bool
	// loads counts the directories that are being loaded, or have been.
	loads int
	// firstStray is the first line of the agent's standard output that was no message.
	firstStray string
}

func (d driver) Start(ctx context.Context, launch engine.Launch, host engine.Host) (engine.Process, error) {
	p := &process{launch: launch, profile: d.profile, timing: d.timing, holders: d.holders, conn: newConnection(), held: map[string]*heldSession{}}
	p.creators = map[string]string{}
	p.optionLimits = d.optionLimits(launch)
	err := d.readyForSandbox(launch)
	if err == nil {
		err = p.spawn(d.command(launch), d.processEnv(launch), host)
	}
	if fault, explained := errors.AsType[*api.Fault](err); explained {
		return nil, fault
	}
	if err != nil {
		return nil, api.Fail(api.KindEngine, "engine.cannot_run", "path", launch.Path, "cause", err)
	}
	context.AfterFunc(ctx, p.child.Stop)
	if err := p.shakeHands(); err != nil {
		p.child.Stop()
		return nil, err
	}
	return p, nil
}

func (p *process) spawn(argv []string, env api.Env, host engine.Host) error {
	// An agent may scan and watch its working directory, so one that is shared gets an empty one.
	emptyDir := filepath.Join(host.Folder, "cwd")
	if err := os.MkdirAll(emptyDir, 0o700); err != nil {
		return err
	}
	output, errorPipe, err := newOutput(filepath.Join(host.Folder, "serve.log"), env)
	if err != nil {
		return err
	}
	defer errorPipe.Close()
	p.output = output
	var pipes proc.Stdio
	p.child, err = host.Spawn(proc.Spec{Argv: argv, Dir: emptyDir, Env: env, Pipes: &pipes}, errorPipe)
	if err != nil {
		pipes.Close()
		return err
	}
	go p.conn.write(pipes.In)
	go func() {
		p.readErr = panics.Catch(func() error { return p.conn.read(pipes.Out, p) })
		p.endConnection()
	}()
	go p.closeWhenEnded(pipes)
	return nil
}

// endConnection stops an agent that can no longer be heard. One that is exiting gets a moment, so that its exit code is its own.
func (p *process) endConnection() {
	close(p.conn.closed)
	select {
	case <-p.child.Done():
	case <-time.After(p.timing.EventLag):
		p.child.Stop()
	}
}

func (p *process) closeWhenEnded(pipes proc.Stdio) {
	<-p.child.Done()
	select {
	case <-p.conn.closed:
	case <-time.After(p.timing.OutputDrain): // a daemon holds the pipe
	}
	pipes.Close()
	p.holders.forgetAllOf(p)
}

func (p *process) shakeHands() error {
	request := initializeRequest{ProtocolVersion: protocolVersion, ClientCapabilities: clientCapabilities}
	err := p.call(context.Background(), p.timing.Ready, "initialize", request, &p.hello)
	path := p.launch.Path
	refusal, isRefused := errors.AsType[*rpcError](err)
	switch {
	case isRefused && refusal.Code != codeUnknownMethod:
		return p.callFault(err)
	case errors.Is(err, errEnded) && p.readErr == nil:
		return errors.Join(p.earlyExitFault(), engine.ErrExitedEarly)
	case errors.Is(err, errSilent) && p.strayLine() != "":
		return api.Fail(api.KindEngine, "acp.other_protocol", "path", path, "cause", p.strayLine(), "log", p.output.path)
	case errors.Is(err, errSilent):
		return api.Fail(api.KindEngine, "acp.silent", "path", path, "seconds", p.timing.Ready.Seconds(), "output", p.output.tail(), "log", p.output.path)
	case err != nil:
		return api.Fail(api.KindEngine, "acp.other_protocol", "path", path, "cause", p.causeOf(cmp.Or(p.readErrIfEnded(), err)), "log", p.output.path)
	case p.hello.ProtocolVersion != protocolVersion:
		return api.Fail(api.KindEngine, "acp.other_version", "path", path, "version", p.hello.ProtocolVersion)
	}
	p.profile = cmp.Or(profileOf(&p.hello), p.profile)
	return nil
}

func (p *process) earlyExitFault() *api.Fault {
	code, _ := p.child.Wait()
	select {
	case <-p.output.drained:
	case <-time.After(p.timing.OutputDrain): // another process holds the pipe
	}
	message := "engine.exited"
	if p.launch.Confinement != nil {
		message = "choice.exited_in_sandbox"
	}
	return api.Fail(api.KindEngine, message, "path", p.launch.Path, "code", code, "output", p.output.tail(), "log", p.output.path)
}

// checkIsAlive is for a session in memory, whose opening makes no call that would fail. Its error comes
// only when the agent has ended, so that the task takes a new one before any prompt is sent.
func (p *process) checkIsAlive() error {
	p.mu.Lock()
	isEnding := p.isBeingEnded
	p.mu.Unlock()
	select {
	case <-p.conn.closed:
		isEnding = true
	default:
	}
	if !isEnding {
		return nil
	}
	<-p.Done()
	return p.callFault(errEnded)
}

func (p *process) readErrIfEnded() error {
	select {
	case <-p.conn.closed:
		return p.readErr
	default:
		return nil
	}
}

var (
	errSilent = errors.New("the agent did not reply in time")
	errEnded  = errors.New("the agent has ended")
)

// call sends a request and waits for its reply. result may be nil. It is for requests that are safe to repeat, which a prompt is not.
func (p *process) call(ctx context.Context, limit time.Duration, method string, params, result any) error {
	err := p.callOnce(ctx, limit, method, params, result)
	if isLostInsideAgent(err) {
		return p.callOnce(ctx, limit, method, params, result)
	}
	return err
}

func (p *process) callOnce(ctx context.Context, limit time.Duration, method string, params, result any) error {
	replies := make(chan *message, 1)
	p.conn.request(method, params, func(m *message) { replies <- m })
	select {
	case reply := <-replies:
		return reply.decodeResult(result)
	case <-p.conn.closed:
		if len(replies) > 0 {
			return (<-replies).decodeResult(result)
		}
		return errEnded
	case <-time.After(limit):
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *message) decodeResult(result any) error {
	if m.Error != nil {
		return m.Error
	}
	if result == nil || len(m.Result) == 0 {
		return nil
	}
	return decode(m.Result, result)
}

func (p *process) onMessage(m *message) {
	switch {
	case m.Method == "session/update":
		p.onUpdate(m)
	case m.Method == "session/request_permission" && m.ID != nil:
		p.onPermissionRequest(m)
	case m.ID != nil:
		p.conn.refuse(m.ID, codeUnknownMethod, "Method not found")
	}
}

// onUpdate drops what no round is open for, such as the history that loading a session replays.
func (p *process) onUpdate(m *message) {
	var params struct {
		SessionID string
		Update    *update
	}
	if decode(m.Params, &params) != nil || params.Update == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if held := p.held[params.SessionID]; held != nil {
		held.noteSettings(params.Update)
		held.noteReplay(params.Update)
		p.stopStrayWork(held, params.Update)
		held.tell(event{update: params.Update})
	}
}

// onPermissionRequest allows nothing that no round can be asked about.
func (p *process) onPermissionRequest(m *message) {
	request := &permissionRequest{}
	_ = decode(m.Params, request) // it then names no session
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.held[request.SessionID]
	if held == nil || held.inbox == nil {
		p.conn.reply(m.ID, cancelledPermission())
		return
	}
	held.tell(event{ask: &ask{requestID: m.ID, request: request}})
}

// onStrayLine only logs: many agents print a banner or a warning among their messages.
func (p *process) onStrayLine(line []byte) {
	start := p.output.add(line)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.firstStray = cmp.Or(p.firstStray, start)
	if looksLikeMessage(line) {
		for _, held := range p.sessionsHarmedBy(line) {
			held.tell(event{damagedLine: start})
		}
	}
}

func (p *process) strayLine() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.firstStray
}

// Ping implements engine.Pinger. Any reply will do, and every agent has one for a method that it does not know.
func (p *process) Ping() error {
	err := p.call(context.Background(), p.timing.HealthCall, "_de-run/ping", struct{}{}, nil)
	if errors.Is(err, errSilent) {
		return api.Fail(api.KindEngine, "supervisor.engine_frozen", "pid", p.child.PID)
	}
	return nil
}

func (p *process) Info() engine.ProcessInfo {
	return engine.ProcessInfo{Name: p.launch.Name, Version: p.hello.AgentInfo.Version, PID: p.child.PID, Tag: p.child.Tag, Log: p.output.path}
}

func (p *process) SweepFrom(since time.Time) { p.child.SweepFrom(since) }

func (p *process) Done() <-chan struct{} { return p.child.Done() }

func (p *process) Wait() error {
	_, err := p.child.Wait()
	return err
}
