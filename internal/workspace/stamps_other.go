//go:build !linux && !darwin

package workspace

import "io/fs"

// canStamp is false where the builds of git differ in what they put in a stamp.
const canStamp = false

func (indexEntry) putSystemFields(fs.FileInfo) {}
