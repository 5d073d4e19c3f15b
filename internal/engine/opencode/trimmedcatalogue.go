package opencode

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"de-run/internal/api"
	"de-run/internal/engine"
)

const (
	cataloguePathVar = "OPENCODE_MODELS_PATH"
	// placeholderModels stands for the models of a provider that seems not to be connected.
	// The engine lists no provider that has none, so this is how it shows that one is connected after all.
	placeholderModels = `{"-":{"id":"-","name":"-","release_date":"2000-01-01","limit":{"context":0,"output":0}}}`
	// catalogueClimb is how many folders the catalogue's path goes up. That reaches the root from any likely directory.
	catalogueClimb = 24
)

// trimmedCatalogue is one engine's catalogue of models, in which only the connected providers have theirs.
// The engine indexes its whole catalogue again for each directory, which with thousands of models takes seconds.
// A nil one stands for an engine whose catalogue is left alone.
type trimmedCatalogue struct {
	launch     engine.Launch
	notes      string
	unforeseen *unforeseenProviders
	// fetchedPath is where the engine keeps the whole catalogue, which it goes on refreshing.
	fetchedPath string
	// root is the folder that the climb reaches from the engine's working directory.
	root string

	mu sync.Mutex
	// named has what the first directory's config and the logins may call a provider. It is nil until the file is written.
	named map[string]bool
	// emptied has the providers whose models are left out.
	emptied []string
	// fetchedStamp is of the file at fetchedPath, and sum of the trimmed text that it gave.
	fetchedStamp string
	sum          [sha256.Size]byte
}

// trimsCatalogue is false for DevEco, which has its own way with the catalogue, and for a user who names a catalogue.
func trimsCatalogue(launch engine.Launch) bool {
	return launch.Name == openCodeName && variable(launch, "MODELS_PATH") == "" && variable(launch, "MODELS_URL") == ""
}

func (d driver) newTrimmedCatalogue(launch engine.Launch, host engine.Host) *trimmedCatalogue {
	if !trimsCatalogue(launch) {
		return nil
	}
	return &trimmedCatalogue{
		launch: launch, notes: host.Notes, unforeseen: d.unforeseen,
		fetchedPath: filepath.Join(cacheDir(launch), "models.json"), root: filepath.Join(host.Folder, "cwd"),
	}
}

// withPath points the engine at its own catalogue.
//
// Every command of a sub-agent inherits the variable, and an engine that one starts must get the whole catalogue.
// So the path is relative: it climbs to the root, and goes down from there to the fetched catalogue.
// Only from workDir, which is that deep, does the climb end in c.root instead.
func (c *trimmedCatalogue) withPath(env api.Env) api.Env {
	if c == nil {
		return env
	}
	return env.With(cataloguePathVar, filepath.Join(strings.Repeat("../", catalogueClimb), c.pathFromRoot()))
}

// workDir is the directory that the engine must run in, or "" if any will do.
func (c *trimmedCatalogue) workDir() string {
	if c == nil {
		return ""
	}
	return filepath.Join(c.root, strings.Repeat("d/", catalogueClimb))
}

// fillWhole serves an engine that reads its catalogue before its first directory.
func (c *trimmedCatalogue) fillWhole() error {
	if c == nil || fileStamp(c.fetchedPath) == "" {
		return nil
	}
	whole, _ := os.ReadFile(c.fetchedPath) // the engine takes an empty file as it would the unreadable one
	return replaceFile(c.path(), whole)
}

// remove frees the space once the engine has ended. Its folder stays for its log.
func (c *trimmedCatalogue) remove() {
	if c != nil {
		_ = os.RemoveAll(c.root) // what is left goes with that folder
	}
}

func (c *trimmedCatalogue) pathFromRoot() string {
	return strings.TrimPrefix(c.fetchedPath, filepath.VolumeName(c.fetchedPath))
}

func (c *trimmedCatalogue) path() string { return filepath.Join(c.root, c.pathFromRoot()) }

// prepare comes before each use of a directory. It writes the file for the first, which is when the engine reads it.
// For a later use it is engine.ErrOutdated if a refresh has changed what the file should hold.
func (c *trimmedCatalogue) prepare(dir, version string) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	stamp := fileStamp(c.fetchedPath)
	isFirst := c.named == nil
	if !isFirst && stamp == c.fetchedStamp {
		return nil
	}
	if isFirst {
		c.named = keysIn(slices.Concat(configsIn(c.launch, dir), loginTexts(c.launch)))
		for _, id := range c.unforeseen.list(c.notes) {
			c.named[id] = true
		}
	}
	whole, _ := os.ReadFile(c.fetchedPath) // there is none before the first fetch
	if !json.Valid(whole) {
		whole = builtInCatalogue(c.launch.Path, version, c.notes)
	}
	text, emptied := trimCatalogue(whole, c.seemsConnected)
	sum := sha256.Sum256(text)
	if !isFirst && sum != c.sum {
		return engine.ErrOutdated
	}
	c.fetchedStamp = stamp
	c.sum = sum
	// Where the file cannot be written, the engine has the whole catalogue.
	if isFirst && len(emptied) > 0 && replaceFile(c.path(), text) == nil {
		c.emptied = emptied
	}
	return nil
}

func (c *trimmedCatalogue) seemsConnected(provider string, keyVariables []string) bool {
	hasKey := slices.ContainsFunc(keyVariables, func(name string) bool { return c.launch.Env.Get(name) != "" })
	// OpenCode's hosted provider is connected out of the box.
	return hasKey || c.named[provider] || provider == openCodeName
}

// confirm is engine.ErrOutdated if the engine uses a provider whose models were left out. The next engine then has them.
func (c *trimmedCatalogue) confirm(providers []string) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	missed := slices.DeleteFunc(slices.Clone(c.emptied), func(id string) bool { return !slices.Contains(providers, id) })
	if len(missed) == 0 {
		return nil
	}
	c.unforeseen.add(c.notes, missed)
	return engine.ErrOutdated
}

// trimCatalogue keeps the providers' order, and the text of those that stay whole. A catalogue of an unknown form comes back as it is.
func trimCatalogue(whole []byte, keeps func(provider string, keyVariables []string) bool) (text []byte, emptied []string) {
	decoder := json.NewDecoder(bytes.NewReader(whole))
	opening, _ := decoder.Token()
	if opening != json.Delim('{') {
		return whole, nil
	}
	var members [][]byte
	for decoder.More() {
		key, keyErr := decoder.Token()
		id, _ := key.(string)
		var entry json.RawMessage
		var fields map[string]json.RawMessage
		var keyVariables []string
		err := errors.Join(keyErr, decoder.Decode(&entry), json.Unmarshal(entry, &fields), json.Unmarshal(fields["env"], &keyVariables))
		if err != nil || fields["models"] == nil {
			return whole, nil
		}
		if !keeps(id, keyVariables) {
			fields["models"] = json.RawMessage(placeholderModels)
			entry, _ = json.Marshal(fields) // all of it was read as JSON
			emptied = append(emptied, id)
		}
		name, _ := json.Marshal(id)
		members = append(members, slices.Concat(name, []byte(":"), entry))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), emptied
}

var objectKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"([\w.-]+)"\s*:`) })

// keysIn has the keys at every depth, since a key too many costs only some time.
func keysIn(texts [][]byte) map[string]bool {
	keys := map[string]bool{}
	for _, text := range texts {
		for _, match := range objectKey().FindAllSubmatch(text, -1) {
			keys[string(match[1])] = true
		}
	}
	return keys
}

// unforeseenProviders are those that an engine turned out to use, as through a plugin or another project's config.
// They are kept in the notes too, so that each costs a second engine only once.
type unforeseenProviders struct {
	mu  sync.Mutex
	ids []string
}

const unforeseenNote = "connected-providers"

func (u *unforeseenProviders) list(notes string) []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	noted, _ := os.ReadFile(filepath.Join(notes, unforeseenNote)) // there is none until one is added
	return slices.Concat(u.ids, strings.Fields(string(noted)))
}

func (u *unforeseenProviders) add(notes string, ids []string) {
	noted := u.list(notes)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.ids = slices.Compact(slices.Sorted(slices.Values(slices.Concat(u.ids, noted, ids))))
	_ = replaceFile(filepath.Join(notes, unforeseenNote), []byte(strings.Join(u.ids, "\n"))) // the next supervisor can learn them again
}

// fileStamp changes when the file does. It is "" for one that is not there.
func fileStamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// replaceFile never lets a reader see half of the text.
func replaceFile(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // after the rename there is none
	_, err = file.Write(text)
	err = errors.Join(err, file.Close())
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
