package home

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// NetworkFileSystem names the network file system that holds the folder, or is "". SQLite's locks and shared memory do not work on one.
func (d Dir) NetworkFileSystem() string {
	root, err := windows.UTF16PtrFromString(filepath.VolumeName(string(d)) + `\`)
	if err != nil || windows.GetDriveType(root) != windows.DRIVE_REMOTE {
		return ""
	}
	return "smb"
}
