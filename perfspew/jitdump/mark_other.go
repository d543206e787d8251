//go:build !linux

package jitdump

import (
	"errors"
	"os"
)

func mapExecutable(*os.File) error { return errors.ErrUnsupported }
