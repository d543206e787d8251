package arm64

import "github.com/wasmjit/wasmjit/codegen"

// Masm is the macro-assembler. The zero value is ready for Begin.
//
// A function is laid out as its main code, its rare paths, its constants and
// its jump tables.
type Masm struct {
	codegen.Assembler
	codeSize int
}

const (
	funcAlign = 16
	// padding fills the gaps that nothing should run.
	padding = byte(UDF)
)

// Begin starts a function.
func (m *Masm) Begin() {
	m.Align(funcAlign, padding)
	m.OpenFunc()
}

// Finish ends the function and adds its record to the batch.
func (m *Masm) Finish(index uint32, kind codegen.Kind) {
	m.codeSize = m.Size()
	m.EmitPool(padding)
	for _, f := range m.Fixups() {
		setWord(m.Bytes(), f.At, wordAt(m.Bytes(), f.At)|Enc(m.Resolve(f.Label)-f.At)>>2&(1<<19-1)<<5)
	}
	m.CloseFunc(index, kind)
}

// CodeSize returns how many bytes of the function just finished are
// instructions; its constants and jump tables follow them.
func (m *Masm) CodeSize() int { return m.codeSize }

// refer emits an instruction whose offset field is to lead to l.
func (m *Masm) refer(e Enc, l Label) {
	m.AddFixup(codegen.Fixup{At: m.PC(), Label: l})
	m.put(e)
}
