//go:build unix

package home

import (
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"de-run/internal/api"
)

func machineCopiesDir(api.Env) (parent, name string) {
	name = "de-run-" + strconv.Itoa(os.Getuid())
	if runtime.GOOS == "darwin" {
		return "/Users/Shared", name
	}
	return "/var/tmp", name
}

// MakePrivateDir makes a folder that only this user can enter. It refuses a link, and a folder that is another user's or open to others.
func MakePrivateDir(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	stat, hasOwner := info.Sys().(*syscall.Stat_t)
	isOwn := hasOwner && int(stat.Uid) == os.Getuid()
	isClosedToOthers := info.Mode().Perm()&0o077 == 0
	if !info.IsDir() || !isOwn || !isClosedToOthers {
		return &fs.PathError{Op: "use", Path: path, Err: fs.ErrPermission}
	}
	return nil
}
