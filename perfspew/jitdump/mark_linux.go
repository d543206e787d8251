package jitdump

import (
	"fmt"
	"os"
	"syscall"
)

// mark maps the dump as executable, the only sign by which perf and samply find it.
func mark(file *os.File) error {
	_, err := syscall.Mmap(int(file.Fd()), 0, os.Getpagesize(), syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	if err != nil {
		return fmt.Errorf("mapping %s as executable, which a noexec mount forbids: %w", file.Name(), err)
	}
	return nil
}
