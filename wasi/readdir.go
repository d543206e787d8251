package wasi

import "io"

const (
	direntSize   = 24 // the name follows
	listingBatch = 128
)

type dirent struct {
	name     string
	inode    uint64
	filetype filetype
}

// A scanner reads a directory once.
type scanner interface {
	// next appends some entries, or fails with io.EOF.
	next(entries []dirent) ([]dirent, error)
	io.Closer
}

// A listing is a window on the entries of a directory. The cookie of an entry
// is its position, counting "." and ".." first. The window starts at the cookie
// last asked for, so a guest that moves forward reads the host's directory once
// and misses nothing when it deletes entries on its way.
type listing struct {
	source  scanner
	first   uint64 // the cookie of entries[0]
	entries []dirent
	ended   bool
}

func (l *listing) close() error {
	source := l.source
	*l = listing{}
	if source == nil {
		return nil
	}
	return source.Close()
}

func (l *listing) rewind(t tree) errno {
	l.close()
	self, e := t.stat(".", true)
	if e != success {
		return e
	}
	source, err := t.scan()
	if err != nil {
		return errnoOf(err)
	}
	// No path leads above a descriptor, so it is its own parent, like "/".
	l.source, l.entries = source, []dirent{{".", self.inode, typeDirectory}, {"..", self.inode, typeDirectory}}
	return success
}

// extend adds the next entries to the window.
func (l *listing) extend() errno {
	var err error
	l.entries, err = l.source.next(l.entries)
	l.ended = err == io.EOF
	return readErrno(err)
}

// seek starts the window at cookie, or at the end if that comes first.
func (l *listing) seek(t tree, cookie uint64) (e errno) {
	if l.source == nil || cookie == 0 || cookie < l.first {
		e = l.rewind(t)
	}
	for e == success {
		skip := min(cookie-l.first, uint64(len(l.entries)))
		l.first, l.entries = l.first+skip, l.entries[skip:]
		if l.first == cookie || l.ended {
			break
		}
		e = l.extend()
	}
	return e
}

// fill writes entries until buffer is full, cutting the last one short.
func (l *listing) fill(buffer []byte) (used int, e errno) {
	for i := 0; used < len(buffer); i++ {
		for i == len(l.entries) {
			if l.ended {
				return used, success
			}
			if e := l.extend(); e != success {
				return used, e
			}
		}
		entry := l.entries[i]
		var header [direntSize]byte
		le.PutUint64(header[0:], l.first+uint64(i)+1)
		le.PutUint64(header[8:], entry.inode)
		le.PutUint32(header[16:], uint32(len(entry.name)))
		header[20] = byte(entry.filetype)
		used += copy(buffer[used:], header[:])
		used += copy(buffer[used:], entry.name)
	}
	return used, success
}

func fdReaddir(c *call) errno {
	d, buffer, cookie, out := c.descriptor(rightReadDir), c.array(1), c.u64(), c.pointer(4)
	if c.err != success {
		return c.err
	}
	if e := d.dir.listing.seek(d.dir.tree, cookie); e != success {
		return e
	}
	used, e := d.dir.listing.fill(buffer)
	le.PutUint32(out, uint32(used))
	return e
}
