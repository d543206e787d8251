package baseline

import "github.com/wasmjit/wasmjit/codegen"

// loopHead is the start of the latest loop's body.
type loopHead struct {
	label  codegen.Label
	pc     uint32
	height int
}

// dispatch is a loop that starts by switching on a local. Producers that need
// goto jump by setting that local and branching to the loop; going straight to
// the case saves an indirect jump.
type dispatch struct {
	loop     codegen.Label
	selector value
	cases    []codegen.Label // the last is the default

	// known means that the last instruction set the selector to selected.
	known    bool
	selected uint32
}

// shortCut returns the case at which the br that is being compiled will arrive, if that is known.
func (d *dispatch) shortCut(ctl *control) codegen.Label {
	known := d.known && ctl.label == d.loop && ctl.isLoop && ctl.arity == 0
	if d.known = false; !known {
		return codegen.NoLabel
	}
	return d.cases[min(d.selected, uint32(len(d.cases)-1))]
}

// jumpToCase takes a short cut. One that leads back closes a loop of the
// producer's, so it counts, and goes by the dispatch once the counter has run out.
func (c *Compiler) jumpToCase(label codegen.Label) {
	if c.Counting && c.masm.LabelPC(label) != codegen.Unbound {
		c.masm.Branch(c.masm.CountDown(c.index).Not(), label)
		label = c.dispatch.loop
	}
	c.masm.Jump(label)
}
