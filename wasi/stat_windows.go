package wasi

import (
	"io/fs"
	"os"
	"syscall"
)

// addHostFields takes the file's identity from handle, which may be nil.
func (s *filestat) addHostFields(info fs.FileInfo, handle *os.File) {
	s.accessed = info.Sys().(*syscall.Win32FileAttributeData).LastAccessTime.Nanoseconds()
	var host syscall.ByHandleFileInformation
	if handle != nil && syscall.GetFileInformationByHandle(syscall.Handle(handle.Fd()), &host) == nil {
		s.device, s.links = uint64(host.VolumeSerialNumber), uint64(host.NumberOfLinks)
		s.inode = uint64(host.FileIndexHigh)<<32 | uint64(host.FileIndexLow)
	}
}
