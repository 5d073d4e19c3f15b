package home

import "golang.org/x/sys/unix"

// NetworkFileSystem names the network file system that holds the folder, or is "". SQLite's locks and shared memory do not work on one.
func (d Dir) NetworkFileSystem() string {
	var stat unix.Statfs_t
	if unix.Statfs(string(d), &stat) != nil {
		return ""
	}
	// FUSE and 9p are left out, since sandboxes serve local disks through them.
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC:
		return "nfs"
	case unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		return "smb"
	case unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC:
		return "afs"
	case unix.CEPH_SUPER_MAGIC:
		return "ceph"
	}
	return ""
}
