//go:build linux || darwin

package workspace

import (
	"io/fs"
	"syscall"
	"time"
)

const canStamp = true

func (e indexEntry) putSystemFields(info fs.FileInfo) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return
	}
	changed := changeTime(stat)
	e.put(changedAt, uint32(changed.Sec))
	e.put(changedAt+4, uint32(changed.Nsec))
	e.put(deviceAt, uint32(stat.Dev))
	e.put(inodeAt, uint32(stat.Ino))
	e.put(userAt, stat.Uid)
	e.put(groupAt, stat.Gid)
}

func statusChangeTime(info fs.FileInfo) (at time.Time, isKnown bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return time.Time{}, false
	}
	changed := changeTime(stat)
	return time.Unix(changed.Unix()), true
}
