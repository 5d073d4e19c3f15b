//go:build winefix

package proc

import _ "unsafe" // for linkname

// Only scripts/test-windows.sh builds this. Wine 8 lacks the call with which os.RemoveAll deletes.
//
//go:linkname deleteatFallback internal/syscall/windows.TestDeleteatFallback
var deleteatFallback bool

func init() { deleteatFallback = true }
