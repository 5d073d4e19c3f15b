package confine

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"de-run/internal/api"
	"de-run/internal/proc"
)

// buildCache is a folder that a build tool writes to by itself.
type buildCache struct {
	// program makes the folder when it is first run. It is empty for a folder that counts only if it is there.
	program string
	path    string
}

// buildCaches lists the caches that exist, or whose tool is installed. It names each, since the user's
// whole cache folder also holds the engine's plugins. It has no folder of programs on PATH, such as ~/go/bin.
func buildCaches(env api.Env) (paths []string) {
	for _, cache := range knownCaches(env) {
		_, err := os.Stat(cache.path)
		if err == nil || cache.program != "" && proc.IsOnPath(cache.program, env.Get("PATH"), "/") {
			paths = append(paths, cache.path)
		}
	}
	return paths
}

func knownCaches(env api.Env) []buildCache {
	inHome := func(path string) string { return filepath.Join(env.Home(), path) }
	xdgCaches := cmp.Or(env.Get("XDG_CACHE_HOME"), inHome(".cache"))
	caches := xdgCaches
	pnpmHome := filepath.Join(cmp.Or(env.Get("XDG_DATA_HOME"), inHome(".local/share")), "pnpm")
	if runtime.GOOS == "darwin" {
		caches = inHome("Library/Caches")
		pnpmHome = inHome("Library/pnpm")
	}
	inCaches := func(name string) string { return filepath.Join(caches, name) }
	goPath := append(filepath.SplitList(env.Get("GOPATH")), inHome("go"))[0]
	cargoHome := cmp.Or(env.Get("CARGO_HOME"), inHome(".cargo"))
	return []buildCache{
		{"go", cmp.Or(env.Get("GOCACHE"), inCaches("go-build"))},
		{"go", cmp.Or(env.Get("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod"))},
		{"go", filepath.Join(goPath, "pkg", "sumdb")},
		{"golangci-lint", cmp.Or(env.Get("GOLANGCI_LINT_CACHE"), inCaches("golangci-lint"))},
		{"staticcheck", inCaches("staticcheck")},
		{"npm", cmp.Or(env.Get("npm_config_cache"), env.Get("NPM_CONFIG_CACHE"), inHome(".npm"))},
		{"", inCaches("node-gyp")},
		{"", cmp.Or(env.Get("COREPACK_HOME"), filepath.Join(xdgCaches, "node", "corepack"))},
		{"yarn", cmp.Or(env.Get("YARN_CACHE_FOLDER"), inCaches("yarn"))},
		{"", inHome(".yarn/berry")},
		{"pnpm", inCaches("pnpm")},
		{"pnpm", filepath.Join(cmp.Or(env.Get("PNPM_HOME"), pnpmHome), "store")},
		{"bun", inHome(".bun/install/cache")},
		{"pip", cmp.Or(env.Get("PIP_CACHE_DIR"), inCaches("pip"))},
		{"uv", cmp.Or(env.Get("UV_CACHE_DIR"), filepath.Join(xdgCaches, "uv"))},
		{"cargo", filepath.Join(cargoHome, "registry")},
		{"cargo", filepath.Join(cargoHome, "git")},
		{"ccache", cmp.Or(env.Get("CCACHE_DIR"), inCaches("ccache"))},
		{"gradle", cmp.Or(env.Get("GRADLE_USER_HOME"), inHome(".gradle"))},
		{"mvn", inHome(".m2/repository")},
		{"hvigorw", cmp.Or(env.Get("HVIGOR_USER_HOME"), inHome(".hvigor"))},
		{"ohpm", inHome(".ohpm")},
		// Shared memory and semaphores are files here, as for Python's multiprocessing.
		{"", "/dev/shm"},
	}
}
