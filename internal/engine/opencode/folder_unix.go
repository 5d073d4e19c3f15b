//go:build unix

package opencode

import (
	"fmt"
	"syscall"
)

// folderIdentity differs between two folders that have had one path.
func folderIdentity(path string) string {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat) // a folder that is gone differs from any that is there
	return fmt.Sprint(stat.Dev, stat.Ino)
}
