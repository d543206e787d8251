//go:build linux || darwin

package wasi

import (
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An entry is a name in an open folder. It serves the operations that os.Root
// lacks or that span two roots. The name holds no slash and is not "..", and no
// operation follows it if it is a link.
type entry struct {
	folder      int
	name        string
	wantsFolder bool // the path ended in a slash
}

// at calls op with the entry that target names.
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
	return op(entry{int(folder.Fd()), name, trimmed != target})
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
