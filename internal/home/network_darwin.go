package home

import "golang.org/x/sys/unix"

// NetworkFileSystem names the network file system that holds the folder, or is "". SQLite's locks and shared memory do not work on one.
func (d Dir) NetworkFileSystem() string {
	var stat unix.Statfs_t
	if unix.Statfs(string(d), &stat) != nil || stat.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(stat.Fstypename[:])
}
