package jitdump

import (
	"fmt"
	"os"
	"syscall"
)

// mapExecutable maps a page for the life of the process.
func mapExecutable(file *os.File) error {
	_, err := syscall.Mmap(int(file.Fd()), 0, os.Getpagesize(), syscall.PROT_READ|syscall.PROT_EXEC, syscall.MAP_PRIVATE)
	if err != nil {
		return fmt.Errorf("mapping %s as executable, which a noexec mount forbids: %w", file.Name(), err)
	}
	return nil
}
