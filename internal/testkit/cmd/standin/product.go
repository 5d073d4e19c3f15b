package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// product is the engine that the stand-in plays. Its name is in its variables, folders and config files.
type product struct {
	name string
	home string
}

func productNamed(program string) (product, error) {
	home, err := os.UserHomeDir()
	if strings.Contains(strings.ToLower(filepath.Base(program)), "deveco") {
		return product{name: "deveco", home: home}, err
	}
	return product{name: "opencode", home: home}, err
}

func (p product) isDevEco() bool { return p.name == "deveco" }

func (p product) getenv(name string) string { return os.Getenv(strings.ToUpper(p.name) + "_" + name) }

func (p product) configDir() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(p.home, ".config")), p.name)
}

func (p product) dataDir() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(p.home, ".local", "share")), p.name)
}

func (p product) database() string { return filepath.Join(p.dataDir(), p.name+".db") }
