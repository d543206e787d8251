//go:build unix

package debuginfo

import "syscall"

// openWithoutWaiting covers a file that is replaced by a FIFO as it is opened.
const openWithoutWaiting = syscall.O_NONBLOCK
