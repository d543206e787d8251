//go:build !linux

package jitdump

import "os"

// mark has nothing to do: on macOS, samply sees the dump being opened.
func mark(*os.File) error { return nil }
