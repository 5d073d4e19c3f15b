package app

import (
	"errors"
	"os"
	"path/filepath"
)

// SaveOverflow stores text that is too long to print, in the run's folder if there is one, and
// returns its path. With no place to write, as in a strict sandbox, the path is "".
func (a *App) SaveOverflow(runID, name, text string) string {
	dir := a.Home.Output()
	if runID != "" {
		if _, err := os.Stat(a.Home.Run(runID)); err == nil {
			dir = a.Home.Run(runID)
		}
	}
	if path, err := saveIn(dir, name, text); err == nil {
		return path
	}
	if path, err := saveTemporary(name, text); err == nil {
		return path
	}
	return ""
}

func saveIn(dir, name, text string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

func saveTemporary(name, text string) (string, error) {
	file, err := os.CreateTemp("", "de-run-*-"+name)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}
