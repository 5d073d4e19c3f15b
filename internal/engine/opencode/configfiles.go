package opencode

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"de-run/internal/engine/driverkit"
	"de-run/internal/home"
)

// maxConfigBytes is far above any config that a person writes.
const maxConfigBytes = 16 << 20

// readConfig is false for anything but a file of a config's size. Reading a pipe might never end.
func readConfig(path string) (text []byte, info os.FileInfo, found bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxConfigBytes {
		return nil, nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, false
	}
	defer file.Close()
	text, err = io.ReadAll(io.LimitReader(file, maxConfigBytes))
	return text, info, err == nil
}

// projectConfigs lists the files that the engine may take for the config of a directory.
func projectConfigs(dir string) (paths []string) {
	folders, _ := driverkit.ProjectFolders(dir)
	for _, folder := range folders {
		for _, name := range []string{openCodeName, devEcoName} {
			for _, place := range []string{folder, filepath.Join(folder, "."+name)} {
				paths = append(paths, filepath.Join(place, name+".json"), filepath.Join(place, name+".jsonc"))
			}
		}
	}
	return paths
}

// configKeeper takes back the $schema key that the engine writes into each config file as it loads a directory.
// Those files are the caller's, and a task that edits nothing must leave them as they were.
type configKeeper struct {
	mu sync.Mutex
	// originals are shared by the loads that overlap, since a later one may find the engine's version.
	originals map[string]*originalConfig
}

type originalConfig struct {
	text     []byte
	modified time.Time
	loads    int
}

// keep notes the files before a load. Call restore after it.
func (k *configKeeper) keep(paths []string) (restore func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	var kept []string
	for _, path := range paths {
		text, info, found := readConfig(path)
		if !found {
			continue
		}
		path = home.Canonical(path)
		if k.originals == nil {
			k.originals = map[string]*originalConfig{}
		}
		if k.originals[path] == nil {
			k.originals[path] = &originalConfig{text: text, modified: info.ModTime()}
		}
		k.originals[path].loads++
		kept = append(kept, path)
	}
	return func() { k.restore(kept) }
}

// restore leaves a file to the last load that has it, since another engine must not read it half written.
func (k *configKeeper) restore(paths []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range paths {
		original := k.originals[path]
		original.loads--
		if original.loads > 0 {
			continue
		}
		delete(k.originals, path)
		text, _, found := readConfig(path)
		if found && onlyGainedSchema(original.text, text) {
			_ = original.writeOver(path) // the file then keeps a key that does no harm
		}
	}
}

// writeOver shortens the file last, so that neither a full disk nor a kill can leave it empty.
func (o *originalConfig) writeOver(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(o.text)
	if err == nil {
		err = file.Truncate(int64(len(o.text)))
	}
	return errors.Join(err, file.Close(), os.Chtimes(path, time.Time{}, o.modified))
}

var leadingSchema = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{"\$schema":"[^"]*",`) })

// onlyGainedSchema is false if anyone has edited the file in another way meanwhile.
func onlyGainedSchema(before, after []byte) bool {
	withoutSpace := func(text []byte) []byte {
		return bytes.Join(bytes.Fields(bytes.TrimPrefix(text, []byte("\ufeff"))), nil)
	}
	before, after = withoutSpace(before), withoutSpace(after)
	return !bytes.Equal(before, after) && bytes.Equal(before, leadingSchema().ReplaceAllLiteral(after, []byte("{")))
}
