package wast

import (
	"fmt"

	"github.com/wasmjit/wasmjit/wasm"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// assertCustom checks an assertion about annotations. Their faults are found by
// tools, never by the engine, for which a custom section cannot fail a module.
func assertCustom(c *text.AssertRejected) error {
	m, ok := c.Subject.(*text.Module)
	if !ok {
		return fmt.Errorf("%s needs a module, not an instance", c.Failure)
	}
	if m.Err != nil && c.Failure == text.MalformedCustom {
		return nil
	} else if m.Err != nil {
		return expect(c.Failure, c.Message, m.Err)
	}
	decoded, err := wasm.Decode(m.Binary)
	if err == nil {
		_, err = wasm.Validate(decoded)
	}
	// Only a binary module can have a section that is malformed.
	if err == nil && (c.Failure == text.InvalidCustom || m.Form == text.FormBinary) && decoded.CheckBranchHints() != nil {
		return nil
	}
	return expect(c.Failure, c.Message, err)
}
