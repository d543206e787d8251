//go:build !((linux || darwin) && (amd64 || arm64))

package runtime

import (
	"errors"
	"os"
	"time"
)

// Now returns nanoseconds on a clock that no profiler reads here.
func Now() int64 { return time.Now().UnixNano() }

// Init fails, so none of these is reached.

func reserve(uint64) (uintptr, error)           { return 0, errors.ErrUnsupported }
func discard(_, _ uintptr) error                { return errors.ErrUnsupported }
func protect(_, _ uintptr, _ access) error      { return errors.ErrUnsupported }
func unmap(uintptr, uint64)                     {}
func advise(_, _ uintptr, _ advice)             {}
func wipe(_, _ uintptr) error                   { return errors.ErrUnsupported }
func memoryFile([]byte) (*os.File, error)       { return nil, errors.ErrUnsupported }
func mapPrivate(_, _ uintptr, _ *os.File) error { return errors.ErrUnsupported }

func reserveCode(uint64) (uintptr, error) { return 0, errors.ErrUnsupported }
func openCode(extent) error               { return errors.ErrUnsupported }
func writeCode(func())                    {}
func sealCode(extent) error               { return errors.ErrUnsupported }
func freeCode(extent) error               { return errors.ErrUnsupported }
func forgetCode()                         {}
