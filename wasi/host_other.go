//go:build !linux && !darwin

package wasi

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// This file does what package os alone can. Files count as always ready, and the
// standard streams are read and written like any io.Reader and io.Writer.

const (
	alwaysOpenWith = 0
	atCursor       = -1
)

type hostFile struct{ *os.File }

func newHostFile(file *os.File, _ filetype) *hostFile { return &hostFile{file} }
func borrowFile(*os.File) *hostFile                   { return nil }

func (*hostFile) isTerminal() bool              { return false }
func (*hostFile) poll(direction) readiness      { return ready }
func (*hostFile) setAppend(bool) error          { return errors.ErrUnsupported }
func (*hostFile) setTimes(_, _ time.Time) error { return errors.ErrUnsupported }

func awaitFiles(context.Context, []waiter, time.Duration) errno { return success }

func (f *hostFile) transfer(_ context.Context, dir direction, buffers [][]byte, _ bool) (int, errno) {
	return f.move(dir, buffers, atCursor)
}

func (f *hostFile) move(dir direction, buffers [][]byte, offset int64) (int, errno) {
	total := 0
	for _, buffer := range buffers {
		var n int
		var err error
		switch {
		case dir == reading && offset == atCursor:
			n, err = f.Read(buffer)
		case dir == reading:
			n, err = f.ReadAt(buffer, offset+int64(total))
		case offset == atCursor:
			n, err = f.Write(buffer)
		default:
			n, err = f.WriteAt(buffer, offset+int64(total))
		}
		total += n
		if n < len(buffer) {
			return partial(total, readErrno(err))
		}
	}
	return total, success
}

func (*filestat) addHostFields(fs.FileInfo) {}

func (*directory) setLinkTimes(string, time.Time, time.Time) error { return errors.ErrUnsupported }

// There is no code cache on these systems, and so none to keep guests from.

func (d *directory) openFile(path string, flags int) (*os.File, error) {
	return d.root.OpenFile(path, flags, 0o666)
}

func (d *directory) makeFolder(path string) error       { return d.root.Mkdir(path, 0o777) }
func (d *directory) symlink(content, path string) error { return d.root.Symlink(content, path) }

func (d *directory) remove(path string, isFolder bool) error {
	info, err := d.root.Lstat(path)
	switch {
	case err != nil:
		return err
	case isFolder && !info.IsDir():
		return syscall.ENOTDIR
	case !isFolder && info.IsDir():
		return syscall.EISDIR
	}
	return d.root.Remove(path)
}

func (d *directory) rename(oldPath string, to *directory, newPath string) error {
	if to != d {
		return syscall.EXDEV
	}
	return d.root.Rename(oldPath, newPath)
}

func (d *directory) link(oldPath string, to *directory, newPath string) error {
	if to != d {
		return syscall.EXDEV
	}
	return d.root.Link(oldPath, newPath)
}
