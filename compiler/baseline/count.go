package baseline

import (
	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// hotPath is the code, out of line, for a counter that has run out.
type hotPath struct {
	entry, resume codegen.Label
	origin        codegen.Origin
	loop          uint32 // the position at which the frame can be handed over, or 0
	atEntry       bool   // the parameters are in the registers that they came in
}

// count runs down the function's counter, at its entry or where no register is in use. Optimized
// code can take over only if the locals are all the state there is.
func (c *Compiler) count(replaceable bool) {
	if !c.Counting {
		return
	}
	p := hotPath{entry: c.masm.NewLabel(), resume: c.masm.NewLabel(), origin: c.masm.Origin(), atEntry: len(c.controls) == 0}
	if replaceable {
		p.loop = c.masm.Pos
	}
	c.hotPaths = append(c.hotPaths, p)
	c.masm.Branch(c.masm.CountDown(c.index), p.entry)
	c.masm.Bind(p.resume)
}

func (c *Compiler) emitHotPaths() {
	sig := &c.module.Builtins[abi.TierUp]
	for _, p := range c.hotPaths {
		c.masm.ResumeOrigin(p.origin)
		c.masm.Bind(p.entry)
		c.masm.LoadConst(wasm.KindI32, sig.Params[0].Reg, uint64(c.index))
		c.masm.LoadConst(wasm.KindI32, sig.Params[1].Reg, uint64(p.loop))
		c.masm.Call(codegen.BuiltinCallee(abi.TierUp), sig)
		if address := sig.Results[0].Reg; p.loop != 0 {
			c.masm.Branch(c.masm.CompareZero(wasm.KindI64, codegen.R(address)), p.resume)
			c.masm.JumpTo(address)
			continue
		}
		for i := 0; p.atEntry && i < len(c.sig.Params); i++ {
			if r := c.sig.Params[i].Reg; r != codegen.NoReg {
				c.reload(r, c.locals[i])
			}
		}
		c.masm.Jump(p.resume)
	}
}
