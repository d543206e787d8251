package runtime

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/wasmjit/wasmjit/wasm"
)

// minImage is the size of data from which mapping it beats copying it.
const minImage = 32 << 10

// dataImage is the pages of a module's own first memory that its data segments
// fill. From the second instance on they are mapped copy-on-write from a file in memory.
type dataImage struct {
	module      *wasm.Module
	start, size uintptr
	uses        atomic.Int64

	write sync.Once
	file  *os.File
	err   error
}

// dataImage returns nil unless the segments are large, dense, in bounds, and at
// places that no instance can change.
func (m *Module) dataImage() *dataImage {
	m.findImage.Do(func() {
		low, high, total := ^uint64(0), uint64(0), uint64(0)
		for i := range m.Datas {
			d := &m.Datas[i]
			if d.Mode != wasm.SegmentActive {
				continue
			}
			size := uint64(d.End - d.Start)
			if d.Memory != 0 || d.Offset.Op != wasm.I32Const || d.Offset.Value+size > m.Memories[0].Min*wasm.PageSize {
				return
			}
			low, high, total = min(low, d.Offset.Value), max(high, d.Offset.Value+size), total+size
		}
		if total >= minImage && high-low < 4*total && m.ImportedMemories == 0 && !inGoHeap {
			start := uintptr(low) &^ (pageSize - 1)
			m.image = &dataImage{module: m.Module.Module, start: start, size: alignUp(uintptr(high), pageSize) - start}
		}
	})
	return m.image
}

// isReused counts a use. A module that runs once is spared the making of the file.
func (im *dataImage) isReused() bool { return im.uses.Add(1) > 1 }

func (im *dataImage) mapAt(base uintptr) error {
	im.write.Do(func() {
		content := make([]byte, im.size)
		for i := range im.module.Datas {
			if d := &im.module.Datas[i]; d.Mode == wasm.SegmentActive {
				copy(content[uintptr(d.Offset.Value)-im.start:], im.module.DataBytes(uint32(i)))
			}
		}
		im.file, im.err = memoryFile(content)
	})
	if im.err != nil {
		return im.err
	}
	return mapPrivate(base+im.start, im.size, im.file)
}

// free runs when no instance is left.
func (im *dataImage) free() {
	if im != nil && im.file != nil {
		dropMappings(im)
		im.file.Close()
	}
}
