package debuginfo

import "github.com/wasmjit/wasmjit/wasm/text"

// textReader reads the section that [text.LinesSection] describes.
type textReader struct {
	nameless
	*Info
	path []byte
	rows [][]byte // of each defined function
}

// nameless is part of the readers of formats that name no function.
type nameless struct{}

func (nameless) symbolOf(uint32) string { return "" }

func openText(in *Info) reader {
	section := in.module.Custom(text.LinesSection)
	if section == nil {
		return nil
	}
	c := cursor{data: section.Data}
	r := &textReader{Info: in, path: c.bytes(c.uleb())}
	require(len(r.path) <= maxText)
	for range len(in.module.Funcs) - int(in.module.ImportedFuncs) {
		r.rows = append(r.rows, c.bytes(c.uleb()))
	}
	return r
}

func (r *textReader) addRows(t *Table, index uint32) {
	offset, frame := t.start, Frame{Func: t.name, File: r.file(r.path)}
	for c := (cursor{data: r.rows[index-r.module.ImportedFuncs]}); c.more(); {
		offset += uint32(c.uleb())
		frame.Line += uint32(c.zigzag())
		frame.Column = uint32(c.uleb())
		t.add(offset, newSite(frame, nil))
	}
}
