package main

import (
	"context"
	"errors"
	"log"
	"os/exec"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpServers is the local MCP servers of one instance. They start with its first round.
type mcpServers struct {
	mu       sync.Mutex
	started  bool
	sessions []*mcp.ClientSession
	tools    []tool
}

func (m *mcpServers) connect(ctx context.Context, dir string, servers map[string]mcpConfig) []tool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.started {
		return m.tools
	}
	m.started = true
	for name, server := range servers {
		// The servers are every later round's too, so an abort of this one must not leave them half started.
		if err := m.start(context.WithoutCancel(ctx), dir, name, server); err != nil {
			log.Printf("MCP server %s: %v", name, err)
		}
	}
	return m.tools
}

func (m *mcpServers) start(ctx context.Context, dir, name string, server mcpConfig) error {
	if len(server.Command) == 0 {
		return errors.New("it has no command")
	}
	cmd := exec.Command(server.Command[0], server.Command[1:]...)
	cmd.Dir = dir
	client := mcp.NewClient(&mcp.Implementation{Name: "standin", Version: version()}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: cmd}, nil)
	if err != nil {
		return err
	}
	m.sessions = append(m.sessions, session)
	for listed, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		m.tools = append(m.tools, mcpTool(session, name+"_"+listed.Name, listed.Name))
	}
	return nil
}

func mcpTool(session *mcp.ClientSession, name, remoteName string) tool {
	return tool{name: name, permission: name, run: func(ctx context.Context, c call) (string, error) {
		if err := c.permit(ctx, name, "*"); err != nil {
			return "", err
		}
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: remoteName, Arguments: c.part.State.Input})
		if err != nil {
			return "", err
		}
		var output string
		for _, content := range result.Content {
			if text, ok := content.(*mcp.TextContent); ok {
				output += text.Text
			}
		}
		if result.IsError {
			return "", errors.New(output)
		}
		return output, nil
	}}
}

func (m *mcpServers) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, session := range m.sessions {
		_ = session.Close() // the server may have ended
	}
}
