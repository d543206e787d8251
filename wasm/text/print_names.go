package text

import (
	"encoding/binary"
	"strconv"
	"unicode/utf8"

	"github.com/wasmjit/wasmjit/wasm"
)

// An idTable holds the identifiers of an index space; "" where there is none.
type idTable []string

// identifiers gives each name to the first index that has it.
func identifiers(count int, name func(index int) string) idTable {
	ids := make(idTable, count)
	taken := map[string]bool{"": true}
	for i := range ids {
		if n := name(i); !taken[n] {
			ids[i], taken[n] = identifier(n), true
		}
	}
	return ids
}

func identifier(name string) string {
	if wordEnd(name, 0) == len(name) {
		return "$" + name
	}
	return "$" + quoteName(name)
}

func (ids idTable) at(index uint32) string {
	if uint64(index) < uint64(len(ids)) {
		return ids[index]
	}
	return ""
}

// ref spells a use of an index. A very long identifier is not repeated, which
// keeps the output linear in the module's size.
func (ids idTable) ref(index uint32) string {
	const longest = 512
	if id := ids.at(index); id != "" && len(id) <= longest {
		return id
	}
	return strconv.FormatUint(uint64(index), 10)
}

// readLocalNames returns the names of locals, by function and then by local, as
// far as the name section is undamaged.
func readLocalNames(m *wasm.Module) map[uint32]map[uint32]string {
	section := m.Custom("name")
	if section == nil {
		return nil
	}
	var r nameReader
	for rest := nameReader(section.Data); len(rest) > 0 && r == nil; {
		if id, contents := rest.number(), rest.sized(); id == namesOfLocals {
			r = contents
		}
	}
	funcs := map[uint32]map[uint32]string{}
	for n := r.number(); n > 0 && len(r) > 0; n-- {
		locals := map[uint32]string{}
		funcs[r.number()] = locals
		for n := r.number(); n > 0 && len(r) > 0; n-- {
			if index, name := r.number(), r.sized(); utf8.Valid(name) {
				locals[index] = string(name)
			}
		}
	}
	return funcs
}

// A nameReader is the unread part of a name section. Damage empties it.
type nameReader []byte

func (r *nameReader) number() uint32 {
	v, size := binary.Uvarint(*r)
	if size <= 0 || v>>32 != 0 {
		*r = nil
		return 0
	}
	*r = (*r)[size:]
	return uint32(v)
}

func (r *nameReader) sized() []byte {
	size := r.number()
	if uint64(size) > uint64(len(*r)) {
		*r = nil
		return nil
	}
	contents := (*r)[:size]
	*r = (*r)[size:]
	return contents
}
