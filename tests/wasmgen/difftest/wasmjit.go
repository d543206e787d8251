package difftest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/tests/wasmgen"
)

// NewEngine returns an engine that lasts for the test.
func NewEngine(t *testing.T, tier wasmjit.Tier) *wasmjit.Engine {
	t.Helper()
	engine, err := wasmjit.NewEngine(wasmjit.Config{Tier: tier})
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { engine.Close() })
	return engine
}

// Wasmjit returns a tier of wasmjit. It refuses a module of which the optimizer
// left a function to the baseline, and describes traps by trapName.
func Wasmjit(t *testing.T, tier wasmjit.Tier, trapName func(wasmjit.TrapKind) string) Engine {
	t.Helper()
	engine := NewEngine(t, tier)
	instantiate := func(ctx context.Context, m *wasmgen.Module, host Host) (Instance, error) {
		module, err := engine.Compile(ctx, m.Bytes)
		if err != nil {
			return nil, err
		}
		defer module.Close()
		if stats := module.Stats(); tier == wasmjit.TierOptimized && stats.Baseline > 0 {
			return nil, fmt.Errorf("%d functions fell back to the baseline", stats.Baseline)
		}
		imports := wasmjit.Externs{}
		for _, f := range m.Imports {
			imports[f.Name] = wasmjit.NewRawHostFunc(wasmjit.FuncType(f.Type), func(_ *wasmjit.Caller, slots []uint64) error {
				copy(slots, host(f, slots))
				return nil
			})
		}
		inst, err := module.Instantiate(ctx, wasmjit.Imports{wasmgen.HostModule: imports})
		return instance{inst, trapName}, err
	}
	return Engine{Name: tier.String(), Instantiate: instantiate}
}

type instance struct {
	impl     *wasmjit.Instance
	trapName func(wasmjit.TrapKind) string
}

func (i instance) Call(ctx context.Context, name string, args []uint64) ([]uint64, error) {
	f := i.impl.Func(name)
	results, err := f.Call(ctx, Values(f.Type().Params, args)...)
	if trap, ok := errors.AsType[*wasmjit.Trap](err); ok {
		return nil, Trap(i.trapName(trap.Kind))
	}
	return slotsOf(results), err
}

func (i instance) Memory() (data []byte, err error) {
	err = i.impl.Memory(wasmgen.MemoryExport).View(func(view []byte) error {
		data = bytes.Clone(view)
		return nil
	})
	return data, err
}

func (i instance) Close() { i.impl.Store().Close() }

// Values reads numbers and vectors from slots. Whatever the slots cannot supply is zero or null.
func Values(types []wasmjit.ValType, slots []uint64) []wasmjit.Value {
	next := func() (bits uint64) {
		if len(slots) > 0 {
			bits, slots = slots[0], slots[1:]
		}
		return bits
	}
	values := make([]wasmjit.Value, len(types))
	for i, t := range types {
		switch t {
		case wasmjit.I32:
			values[i] = wasmjit.I32Value(int32(next()))
		case wasmjit.I64:
			values[i] = wasmjit.I64Value(int64(next()))
		case wasmjit.F32:
			values[i] = wasmjit.F32Value(math.Float32frombits(uint32(next())))
		case wasmjit.F64:
			values[i] = wasmjit.F64Value(math.Float64frombits(next()))
		case wasmjit.V128:
			low := binary.LittleEndian.AppendUint64(nil, next())
			values[i] = wasmjit.V128Value([16]byte(binary.LittleEndian.AppendUint64(low, next())))
		case wasmjit.FuncRef:
			values[i] = wasmjit.FuncRefValue(nil)
		default:
			values[i] = wasmjit.ExternRefValue(nil)
		}
	}
	return values
}

func slotsOf(values []wasmjit.Value) []uint64 {
	var slots []uint64
	for _, v := range values {
		switch v.Type() {
		case wasmjit.I32:
			slots = append(slots, uint64(uint32(v.I32())))
		case wasmjit.I64:
			slots = append(slots, uint64(v.I64()))
		case wasmjit.F32:
			slots = append(slots, uint64(math.Float32bits(v.F32())))
		case wasmjit.F64:
			slots = append(slots, math.Float64bits(v.F64()))
		case wasmjit.V128:
			b := v.V128()
			slots = append(slots, binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:]))
		}
	}
	return slots
}
