// Package wintest drives the Windows binary against the stand-in engine. On
// Windows `go test` runs it; elsewhere `make test-windows` does, under wine.
package wintest
