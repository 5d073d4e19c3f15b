package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tailscale/hujson"
)

// config is the keys of the engine's config that the stand-in heeds. Each source is decoded over those before it.
type config struct {
	Schema            string                    `json:"$schema"`
	Model             string                    `json:"model"`
	Instructions      []string                  `json:"instructions"`
	DefaultAgent      string                    `json:"default_agent"`
	EnabledProviders  []string                  `json:"enabled_providers"`
	DisabledProviders []string                  `json:"disabled_providers"`
	Provider          map[string]providerConfig `json:"provider"`
	Agent             map[string]agentConfig    `json:"agent"`
	MCP               map[string]mcpConfig      `json:"mcp"`
	Permission        permissionConfig          `json:"permission"`
	Compaction        struct{ Auto *bool }      `json:"compaction"`
	Snapshot          *bool                     `json:"snapshot"`
}

type providerConfig struct {
	Options struct{ BaseURL, APIKey string }
	Models  map[string]modelConfig
}

type modelConfig struct {
	Limit      struct{ Context, Output int }
	Cost       prices
	Modalities struct{ Input []string }
}

// prices are for a million tokens.
type prices struct{ Input, Output float64 }

type agentConfig struct {
	Mode, Model, Prompt string
	Permission          permissionConfig
}

type mcpConfig struct{ Command []string }

func (c *config) enables(provider string) bool {
	if c.EnabledProviders != nil && !slices.Contains(c.EnabledProviders, provider) {
		return false
	}
	return !slices.Contains(c.DisabledProviders, provider)
}

func (c *config) compactsByItself() bool { return c.Compaction.Auto == nil || *c.Compaction.Auto }

func (c *config) takesSnapshots() bool { return c.Snapshot == nil || *c.Snapshot }

// configSource is the text of one config file or variable.
type configSource struct {
	path string
	text []byte
}

// readConfigFiles passes over a file that is not there. Like the real engine, it writes a $schema key into a file that has none.
func readConfigFiles(paths ...string) []configSource {
	var sources []configSource
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		must(err)
		source := configSource{path: path, text: text}
		if alone, err := mergeConfig(source); err == nil && alone.Schema == "" && bytes.Contains(text, []byte(":")) {
			withSchema := bytes.Replace(text, []byte("{"), []byte(`{"$schema": "standin", `), 1)
			_ = os.WriteFile(path, withSchema, 0o600) // the real engine too goes on with a file that it cannot write
		}
		sources = append(sources, source)
	}
	return sources
}

func mergeConfig(sources ...configSource) (config, error) {
	var merged config
	for _, source := range sources {
		plain, err := withFilesFilledIn(source)
		if err == nil {
			plain, err = hujson.Standardize(plain)
		}
		if err == nil {
			err = json.Unmarshal(plain, &merged)
		}
		if err != nil {
			// The real engine quotes the whole file, keys and all.
			message := fmt.Sprintf("\n--- JSONC Input ---\n%s\n--- Errors ---\n%v\n--- End ---", source.text, err)
			return config{}, &engineError{Name: "ConfigJsonError", Data: errorData{Path: source.path, Message: message}}
		}
	}
	return merged, nil
}

// permissionConfig is an object whose values are an action, or an object of patterns and actions.
// The order of the keys decides which rule wins, so no map can hold it.
type permissionConfig ruleset

func (c *permissionConfig) UnmarshalJSON(raw []byte) error {
	root, err := hujson.Parse(raw)
	if err != nil {
		return err
	}
	for _, permission := range members(root) {
		for _, pattern := range members(permission.Value) {
			*c = append(*c, rule{Permission: literal(permission.Name), Pattern: literal(pattern.Name), Action: literal(pattern.Value)})
		}
	}
	return nil
}

// members takes a bare action to mean {"*": action}.
func members(value hujson.Value) []hujson.ObjectMember {
	if object, ok := value.Value.(*hujson.Object); ok {
		return object.Members
	}
	return []hujson.ObjectMember{{Name: hujson.Value{Value: hujson.String("*")}, Value: value}}
}

func literal(value hujson.Value) string {
	text, _ := value.Value.(hujson.Literal)
	return text.String()
}
