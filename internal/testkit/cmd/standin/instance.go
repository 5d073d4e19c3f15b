package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"de-run/internal/testkit"
)

// instance is what the engine has loaded for one directory. Later edits of config or logins do not reach it.
type instance struct {
	dir string
	// root is the top of the repository, or dir outside one.
	root   string
	config config
	logins map[string]login
	agents []agent
	mcp    mcpServers
	// loggedOut hides DevEco's own provider.
	loggedOut atomic.Bool
}

type login struct{ Key string }

type agent struct {
	Name       string   `json:"name"`
	Mode       string   `json:"mode"`
	Model      modelRef `json:"model,omitzero"`
	Prompt     string   `json:"prompt,omitempty"`
	Permission ruleset  `json:"permission"`
}

// instances has an instance for each directory in use.
type instances struct {
	product product
	// global is read once: only a restart shows an edit of it.
	global []configSource

	mu     sync.Mutex
	loaded map[string]*instance
	// broken keeps a directory's config error for good, as the real engine does.
	broken map[string]error
}

func newInstances(p product) *instances {
	return &instances{
		product: p,
		global:  readConfigFiles(filepath.Join(p.configDir(), p.name+".json"), filepath.Join(p.configDir(), p.name+".jsonc")),
		loaded:  map[string]*instance{},
		broken:  map[string]error{},
	}
}

func (all *instances) load(dir string) (*instance, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if err := all.broken[dir]; err != nil {
		return nil, err
	}
	if found := all.loaded[dir]; found != nil {
		return found, nil
	}
	in := &instance{dir: dir, root: cmp.Or(repositoryRoot(dir), dir)}
	var err error
	in.config, err = mergeConfig(all.configSources(dir)...)
	if err != nil {
		all.broken[dir] = err
		return nil, err
	}
	if text, err := os.ReadFile(filepath.Join(all.product.dataDir(), "auth.json")); err == nil {
		_ = json.Unmarshal(text, &in.logins) // a damaged file holds no login
	}
	in.agents = agentsOf(in.config)
	in.refreshLogin()
	all.loaded[dir] = in
	return in, nil
}

func (all *instances) configSources(dir string) []configSource {
	files := []string{all.product.getenv("CONFIG")}
	for _, folder := range slices.Backward(foldersUpTo(repositoryRoot(dir), dir)) {
		base := filepath.Join(folder, all.product.name)
		files = append(files, base+".json", base+".jsonc")
	}
	variable := configSource{path: "CONFIG_CONTENT", text: []byte(cmp.Or(all.product.getenv("CONFIG_CONTENT"), "{}"))}
	return slices.Concat(all.global, readConfigFiles(files...), []configSource{variable})
}

func (all *instances) dirs() []string {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.loaded))
}

func (all *instances) unload(dir string) {
	all.mu.Lock()
	in := all.loaded[dir]
	delete(all.loaded, dir)
	all.mu.Unlock()
	if in != nil {
		in.mcp.close()
	}
}

// foldersUpTo lists dir and its parents, as far as top or the root of the file system.
func foldersUpTo(top, dir string) []string {
	folders := []string{dir}
	for dir != top && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		folders = append(folders, dir)
	}
	return folders
}

func repositoryRoot(dir string) string {
	for _, folder := range foldersUpTo("", dir) {
		if exists(filepath.Join(folder, ".git")) {
			return folder
		}
	}
	return ""
}

// agentsOf lists the default agent first.
func agentsOf(c config) []agent {
	modes := map[string]string{"build": "primary", agentPlan: "primary", "general": "subagent"}
	for name, configured := range c.Agent {
		modes[name] = cmp.Or(configured.Mode, modes[name], "all")
	}
	var agents []agent
	for _, name := range slices.Sorted(maps.Keys(modes)) {
		configured := c.Agent[name]
		a := agent{
			Name: name, Mode: modes[name], Model: parseModel(configured.Model), Prompt: configured.Prompt,
			Permission: slices.Concat(defaultRules(), builtInRules(name), ruleset(c.Permission), ruleset(configured.Permission)),
		}
		if name == cmp.Or(c.DefaultAgent, "build") {
			agents = slices.Insert(agents, 0, a)
		} else {
			agents = append(agents, a)
		}
	}
	return agents
}

// agent finds the named agent, or with no name the default one.
func (in *instance) agent(name string) (agent, bool) {
	for _, a := range in.agents {
		if name == "" || a.Name == name {
			return a, true
		}
	}
	return agent{}, false
}

func (in *instance) refreshLogin() { in.loggedOut.Store(isOn(testkit.LoggedOut)) }

// providers lists the connected providers, each with its key.
func (in *instance) providers() map[string]providerConfig {
	connected := map[string]providerConfig{}
	for id, provider := range in.config.Provider {
		needsLogin := id == "deveco" && in.loggedOut.Load()
		if in.config.enables(id) && !needsLogin {
			provider.Options.APIKey = cmp.Or(provider.Options.APIKey, in.logins[id].Key)
			connected[id] = provider
		}
	}
	return connected
}

func (in *instance) model(ref modelRef) (model, bool) {
	provider := in.providers()[ref.ProviderID]
	configured, found := provider.Models[ref.ModelID]
	return model{
		modelRef: ref, baseURL: provider.Options.BaseURL, key: provider.Options.APIKey,
		usableTokens: configured.Limit.Context - configured.Limit.Output,
		prices:       configured.Cost,
		seesPictures: configured.seesPictures(),
	}, found
}

func (in *instance) contains(path string) bool {
	relative, err := filepath.Rel(in.root, path)
	return err == nil && filepath.IsLocal(relative)
}
