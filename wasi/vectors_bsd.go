//go:build (freebsd || netbsd || openbsd || dragonfly) && !wasi_portable

package wasi

// moveVectors takes one buffer at a time, since package unix has no readv here.
func (f *hostFile) moveVectors(fd int) (int, error) {
	buffers := f.buffers
	if f.waits && f.dir == reading {
		buffers = buffers[:min(len(buffers), 1)] // a second read could block
	}
	return moveEach(buffers, func(buffer []byte, done int64) (int, error) {
		n, err := f.moveBuffer(fd, buffer, done)
		return max(n, 0), err
	})
}
