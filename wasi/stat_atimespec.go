//go:build darwin || freebsd || netbsd

package wasi

import (
	"io/fs"
	"os"
	"syscall"
)

func (s *filestat) addHostFields(info fs.FileInfo, _ *os.File) {
	host := info.Sys().(*syscall.Stat_t)
	s.device, s.inode, s.links = uint64(host.Dev), host.Ino, uint64(host.Nlink)
	s.accessed, s.changed = host.Atimespec.Nano(), host.Ctimespec.Nano()
}
