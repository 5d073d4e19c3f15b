//go:build !linux && !darwin

package workspace

import (
	"io/fs"
	"time"
)

// canStamp is false where the builds of git differ in what they put in a stamp.
const canStamp = false

func (indexEntry) putSystemFields(fs.FileInfo) {}

func statusChangeTime(fs.FileInfo) (at time.Time, isKnown bool) { return time.Time{}, false }
