//go:build linux || darwin

package wasi

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wasmjit/wasmjit"
)

// An entry is a name in an open folder. It serves the operations that os.Root
// lacks or that span two roots. The name holds no slash and is not "..", and no
// operation follows it if it is a link.
type entry struct {
	folder      int
	name        string
	wantsFolder bool // the path ended in a slash
}

// at calls op, which changes something, with the entry that target names. Names
// and contents change only through here, so that no change reaches the code cache.
func (d *directory) at(target string, op func(entry) error) error {
	trimmed := strings.TrimRight(target, "/")
	parent, name := path.Split(trimmed)
	if name == ".." {
		parent, name = trimmed+"/", "."
	}
	folder, err := d.root.Open(parent + ".")
	if err != nil {
		return err
	}
	defer folder.Close()
	info, err := folder.Stat()
	if err != nil {
		return err
	}
	if wasmjit.ReservedForCache(info, name) {
		return errReserved
	}
	return op(entry{int(folder.Fd()), name, trimmed != target})
}

// errReserved refuses a change to the code cache.
var errReserved = &fs.PathError{Op: "change", Path: "the code cache", Err: unix.EACCES}

// atEnd is at, but for what a link at the end of target leads to. op must fail
// if it is given a link.
func (d *directory) atEnd(target string, op func(entry) error) error {
	const maxLinks = 8 // as in os.Root
	for range maxLinks + 1 {
		err := d.at(target, op)
		if err == nil || errors.Is(err, unix.EEXIST) {
			return err
		}
		trimmed := strings.TrimRight(target, "/")
		next, notLink := d.root.Readlink(trimmed)
		if notLink != nil {
			return err
		}
		if parent, _ := path.Split(trimmed); !path.IsAbs(next) {
			next = parent + next
		}
		target = next + target[len(trimmed):]
	}
	return unix.ELOOP
}

func (d *directory) openFile(target string, flags int) (f *os.File, err error) {
	if flags&(os.O_WRONLY|os.O_RDWR|os.O_CREATE|os.O_TRUNC) == 0 {
		return d.root.OpenFile(target, flags, 0)
	}
	err = d.atEnd(target, func(e entry) error {
		if e.wantsFolder {
			return cmp.Or(e.checkFolder(true), error(unix.EISDIR))
		}
		for {
			fd, err := unix.Openat(e.folder, e.name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o666)
			if err == nil {
				f = os.NewFile(uintptr(fd), target)
			}
			if err != unix.EINTR {
				return err
			}
		}
	})
	return f, err
}

func (d *directory) makeFolder(target string) error {
	err := d.at(target, func(e entry) error { return unix.Mkdirat(e.folder, e.name, 0o777) })
	if err == errReserved {
		// A guest that makes each folder of a path may pass through the cache's parents.
		if _, absent := d.root.Lstat(target); absent == nil {
			return unix.EEXIST
		}
	}
	return err
}

func (d *directory) symlink(content, target string) error {
	return d.at(target, func(e entry) error {
		if e.wantsFolder {
			return cmp.Or(e.checkFolder(true), error(unix.EEXIST))
		}
		return unix.Symlinkat(content, e.folder, e.name)
	})
}

// checkFolder fails if wanted is set and e is not a folder.
func (e entry) checkFolder(wanted bool) error {
	if !wanted {
		return nil
	}
	var stat unix.Stat_t
	err := unix.Fstatat(e.folder, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return unix.ENOTDIR
	}
	return err
}

func (d *directory) remove(target string, isFolder bool) error {
	return d.at(target, func(e entry) error {
		if isFolder {
			return unix.Unlinkat(e.folder, e.name, unix.AT_REMOVEDIR)
		}
		if err := e.checkFolder(e.wantsFolder); err != nil {
			return err
		}
		return unix.Unlinkat(e.folder, e.name, 0)
	})
}

// between calls op with an existing entry and the place for its new name.
func (d *directory) between(oldPath string, to *directory, newPath string, op func(from, to entry) error) error {
	return d.at(oldPath, func(source entry) error {
		return to.at(newPath, func(target entry) error {
			if err := source.checkFolder(source.wantsFolder || target.wantsFolder); err != nil {
				return err
			}
			return op(source, target)
		})
	})
}

func (d *directory) rename(oldPath string, to *directory, newPath string) error {
	return d.between(oldPath, to, newPath, func(from, to entry) error {
		return unix.Renameat(from.folder, from.name, to.folder, to.name)
	})
}

func (d *directory) link(oldPath string, to *directory, newPath string) error {
	if strings.HasSuffix(newPath, "/") {
		return unix.ENOENT
	}
	return d.between(oldPath, to, newPath, func(from, to entry) error {
		return unix.Linkat(from.folder, from.name, to.folder, to.name, 0)
	})
}

func (d *directory) setLinkTimes(target string, accessed, modified time.Time) error {
	return d.at(target, func(e entry) error {
		return unix.UtimesNanoAt(e.folder, e.name, timespecs(accessed, modified), unix.AT_SYMLINK_NOFOLLOW)
	})
}

func timespecs(accessed, modified time.Time) []unix.Timespec {
	return []unix.Timespec{unix.NsecToTimespec(accessed.UnixNano()), unix.NsecToTimespec(modified.UnixNano())}
}

func (s *filestat) addHostFields(info fs.FileInfo) {
	host := info.Sys().(*syscall.Stat_t)
	s.device, s.inode, s.links = uint64(host.Dev), host.Ino, uint64(host.Nlink)
	s.accessed, s.changed = otherTimes(host)
}
