package wasi

import (
	"errors"
	"os"
)

// A directory is an open folder and the boundary of every path resolved through
// it. os.Root does all resolution; the system is only ever handed a folder that
// root has opened and one plain name within it.
type directory struct {
	root    *os.Root
	listing listing
}

// onlyFolder ends a path given to OpenRoot, which would otherwise open a named
// pipe and block on it.
const onlyFolder = "/."

func directoryDescriptor(root *os.Root) *descriptor {
	return &descriptor{
		dir: &directory{root: root}, filetype: typeDirectory,
		rights: directoryRights, inheriting: directoryRights | fileRights,
	}
}

func (d *directory) close() error {
	return errors.Join(d.listing.close(), d.root.Close())
}

func (d *directory) stat(path string, follow bool) (filestat, errno) {
	if follow {
		return describe(d.root.Stat(path))
	}
	return describe(d.root.Lstat(path))
}

func (d *directory) sync() errno {
	f, err := d.root.Open(".")
	if err != nil {
		return errnoOf(err)
	}
	defer f.Close()
	return errnoOf(f.Sync())
}

func (d *directory) setTimes(path string, follow bool, times timeChanges) errno {
	stat, e := d.stat(path, follow)
	if e != success {
		return e
	}
	accessed, modified := times.apply(stat)
	if stat.filetype == typeSymlink {
		return errnoOf(d.setLinkTimes(path, accessed, modified))
	}
	return errnoOf(d.root.Chtimes(path, accessed, modified))
}

// open returns a descriptor with all the rights of its kind.
func (d *directory) open(path string, follow bool, how openFlags, access rights, flags fdFlags) (*descriptor, errno) {
	const createNew = openCreate | openExclusive
	if !follow && how&createNew != createNew {
		// A link that appears after this look is followed, but only within the root.
		if stat, _ := d.stat(path, false); stat.filetype == typeSymlink {
			return nil, errLoop
		}
	}
	if how&openDirectory != 0 {
		switch {
		case how&openCreate != 0:
			return nil, errInvalid
		case how&openTruncate != 0 || access&rightWrite != 0:
			return nil, errIsDir
		}
		return d.openDirectory(path)
	}
	f, err := d.openFile(path, hostOpenFlags(how, access, flags))
	if err != nil {
		return nil, errnoOf(err)
	}
	stat, e := describe(f.Stat())
	if e == success && stat.filetype != typeDirectory {
		file := newHostFile(f, stat.filetype)
		return &descriptor{file: file, stream: file, filetype: stat.filetype, rights: fileRights}, success
	}
	f.Close()
	if e != success {
		return nil, e
	}
	return d.openDirectory(path)
}

func (d *directory) openDirectory(path string) (*descriptor, errno) {
	root, err := d.root.OpenRoot(path + onlyFolder)
	if err != nil {
		return nil, errnoOf(err)
	}
	return directoryDescriptor(root), success
}

func hostOpenFlags(how openFlags, access rights, flags fdFlags) int {
	host := alwaysOpenWith
	for _, row := range [...]struct {
		applies bool
		flag    int
	}{
		{access&(rightRead|rightWrite) == rightWrite, os.O_WRONLY},
		{access&(rightRead|rightWrite) == rightRead|rightWrite, os.O_RDWR},
		{how&openCreate != 0, os.O_CREATE},
		{how&openExclusive != 0, os.O_EXCL},
		{how&openTruncate != 0, os.O_TRUNC},
		{flags&flagAppend != 0, os.O_APPEND},
		{flags&syncFlags != 0, os.O_SYNC},
	} {
		if row.applies {
			host |= row.flag
		}
	}
	return host
}
