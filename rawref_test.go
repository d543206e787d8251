package wasmjit_test

import (
	"errors"
	"testing"

	"github.com/wasmjit/wasmjit"
)

func TestRawHostFunctionsPassReferences(t *testing.T) {
	engine := must(wasmjit.NewEngine(wasmjit.Config{}))
	store := must(engine.NewStore(wasmjit.Limits{CollectAlways: true}))
	defer store.Close()
	var body func(c *wasmjit.Caller, slots []uint64) error
	host := wasmjit.NewRawHostFunc(wasmjit.FuncType{
		Params:  []wasmjit.ValType{wasmjit.V128, wasmjit.AnyRef},
		Results: []wasmjit.ValType{wasmjit.AnyRef},
	}, func(c *wasmjit.Caller, slots []uint64) error { return body(c, slots) })
	instance := must(store.Instantiate(t.Context(), must(engine.Compile(t.Context(), binary(`
	  (type $box (struct (field i32)))
	  (import "host" "f" (func $f (param v128 anyref) (result anyref)))
	  (global $kept (export "kept") (mut anyref) (ref.null any))
	  (func (export "allocate") (drop (struct.new $box (i32.const 0))))
	  (func (export "pass") (global.set $kept (call $f (v128.const i64x2 0 0) (global.get $kept))))
	  (func (export "box") (result i32)
	    (struct.get $box 0 (ref.cast (ref $box) (call $f (v128.const i64x2 0 0) (struct.new $box (i32.const 7))))))`))),
		wasmjit.Imports{"host": wasmjit.Externs{"f": host}}))
	pass, kept := must(wasmjit.Typed0[wasmjit.Void](instance.Func("pass"))), instance.Global("kept")

	var stale uint64
	body = func(c *wasmjit.Caller, slots []uint64) error {
		_, err := c.Instance().Func("allocate").Call(c.Context()) // which moves the argument
		slots[0], stale = slots[2], slots[2]
		return err
	}
	if got, err := instance.Func("box").Call(t.Context()); err != nil || got[0].I32() != 7 {
		t.Errorf("an object came back as %v, %v", got, err)
	}

	body = func(c *wasmjit.Caller, slots []uint64) (err error) {
		text, _ := must(c.Ref(slots[2])).AnyRef().(string)
		slots[0], err = c.RefSlot(wasmjit.AnyRefValue(text + "a"))
		return err
	}
	must(pass(t.Context()))
	must(pass(t.Context()))
	if got := must(kept.Get()).AnyRef(); got != "aa" {
		t.Errorf("got %v, want aa", got)
	}

	body = func(_ *wasmjit.Caller, slots []uint64) error {
		slots[0] = slots[2]
		return nil
	}
	if allocs := testing.AllocsPerRun(5000, func() { must(pass(t.Context())) }); allocs != 0 {
		t.Errorf("passing a Go value allocates %v times", allocs)
	}

	must(0, kept.Set(wasmjit.AnyRefValue(nil)))
	for name, result := range map[string]func(*wasmjit.Caller) uint64{
		"stale":    func(*wasmjit.Caller) uint64 { return stale },
		"forged":   func(*wasmjit.Caller) uint64 { return 0x7f00_0000_1000 },
		"mistyped": func(c *wasmjit.Caller) uint64 { return must(c.RefSlot(wasmjit.FuncRefValue(instance.Func("pass")))) },
	} {
		body = func(c *wasmjit.Caller, slots []uint64) error {
			slots[0] = result(c)
			return nil
		}
		if _, err := pass(t.Context()); !errors.Is(err, wasmjit.ErrType) {
			t.Errorf("a %s result gives %v", name, err)
		}
	}
}
