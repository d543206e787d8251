package runtime

import (
	"errors"
	"sync"

	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/wasm"
)

// funcRecord is what a funcref points at, as package abi lays it out.
type funcRecord struct {
	slot, context uint64
	typeID        wasm.TypeID
	index         uint32 // in the instance that owns the context; 0 for a host function
}

// hostRecord is the record of a host function in one importing instance.
type hostRecord struct {
	funcRecord
	// inPlace is fn's, where hostcall finds it at once.
	inPlace  func(c *Caller, regs []uint64) error
	fn       *HostFunc
	plan     *imagePlan // nil until the first call
	instance *Instance  // nil if it was not imported
}

// host returns the function of a record that is part of a hostRecord, or nil.
func (r *funcRecord) host() *HostFunc {
	if slot := uintptr(r.slot); slot != addressOf(&stubs[abi.StubHostExit]) && slot != addressOf(&stubs[abi.StubIntegerHostExit]) {
		return nil
	}
	return at[hostRecord](addressOf(r)).fn
}

// Func is a function in a store.
type Func struct {
	store  *Store
	record *funcRecord
	typ    *wasm.FuncType
	plan   *imagePlan // made by the first call
}

// Store returns the function's store. It needs no Store.Use.
func (f *Func) Store() *Store { return f.store }

// Type returns the function's type. It needs no Store.Use.
func (f *Func) Type() *wasm.FuncType { return f.typ }

// ExternType implements Extern.
func (f *Func) ExternType() *ExternType {
	return &ExternType{Kind: wasm.ExternFunc, Func: f.typ, id: f.record.typeID}
}

// Slots returns the number of slots that Call needs.
func (f *Func) Slots() int { return f.imagePlan().slots }

func (f *Func) imagePlan() *imagePlan {
	if f.plan == nil {
		f.plan = new(newImagePlan(f.typ))
	}
	return f.plan
}

// FuncRef returns the funcref of f.
func (s *Store) FuncRef(f *Func) (uint64, error) {
	if f.store != s {
		return 0, ErrWrongStore
	}
	return uint64(addressOf(f.record)), nil
}

// FuncAt returns the function of a funcref that is not null.
func (s *Store) FuncAt(ref uint64) *Func {
	record := at[funcRecord](uintptr(ref))
	if h := record.host(); h != nil {
		return &Func{store: s, record: record, typ: &h.typ}
	}
	return &Func{store: s, record: record, typ: s.instanceAt(uintptr(record.context)).module.funcType(record.index)}
}

// HostFunc is a Go function that guests can call. It belongs to no store and never changes.
type HostFunc struct {
	*hostCode
	data any
}

// hostCode is what the copies of a HostFunc share.
type hostCode struct {
	// call finds the arguments in slots, and leaves the results there.
	call func(c *Caller, slots []uint64) error
	typ  wasm.FuncType
	err  error
	// inPlace, unless nil, does the same with the integer registers of an image as slots.
	inPlace func(c *Caller, regs []uint64) error
	// Most imports are never called, so the plan waits for a call.
	planning sync.Once
	plan     *imagePlan
}

// With returns a copy of h whose calls find data in their Caller.
func (h *HostFunc) With(data any) *HostFunc { return &HostFunc{h.hostCode, data} }

// NewHostFunc returns a host function. It must return only references that its
// caller's store has made.
func NewHostFunc(t wasm.FuncType, call func(c *Caller, slots []uint64) error) *HostFunc {
	return &HostFunc{hostCode: &hostCode{call: call, typ: t}}
}

// Places says how far from the start of its slots or Registers a typed call has each
// argument, and its result.
type Places struct {
	Args   [len(Args{})]uint8
	Result uint8
}

func placesInSlots(t *wasm.FuncType) (p Places) {
	for i := range t.Params {
		p.Args[i] = uint8(8 * i)
	}
	return p
}

// placesByClass puts integers first, and floats from the given place on.
func placesByClass(t *wasm.FuncType, floats, floatSize uint8) (p Places) {
	if len(t.Results) > 0 && isFloat(t.Results[0]) {
		p.Result = floats
	}
	integers := uint8(0)
	for i, param := range t.Params {
		if isFloat(param) {
			p.Args[i], floats = floats, floats+floatSize
		} else {
			p.Args[i], integers = integers, integers+8
		}
	}
	return p
}

// NewTypedHostFunc is NewHostFunc for a function whose arguments fit in Args, and that
// has at most one result. bind returns its code for one kind of slots, which may be on
// the guest's stack. That must touch them only through Arg and SetResult.
func NewTypedHostFunc(t wasm.FuncType, bind func(Places) func(c *Caller, slots []uint64) error) *HostFunc {
	inSlots, inImage := placesInSlots(&t), placesByClass(&t, abi.ImageVector-abi.ImageGeneral, 16)
	return &HostFunc{hostCode: &hostCode{call: bind(inSlots), inPlace: bind(inImage), typ: t}}
}

func (h *HostFunc) imagePlan() *imagePlan {
	h.planning.Do(func() { h.plan = new(newImagePlan(&h.typ)) })
	return h.plan
}

// InvalidHostFunc returns a host function whose every use fails with err.
func InvalidHostFunc(err error) *HostFunc { return &HostFunc{hostCode: &hostCode{err: err}} }

func (h *HostFunc) check() error {
	if h.hostCode == nil {
		return errors.New("the host function is empty")
	}
	return h.err
}

// Store implements Extern.
func (h *HostFunc) Store() *Store { return nil }

// ExternType implements Extern.
func (h *HostFunc) ExternType() *ExternType { return &ExternType{Kind: wasm.ExternFunc, Func: &h.typ} }

// NewFunc places h in the store, with no importing instance.
func (s *Store) NewFunc(h *HostFunc) (*Func, error) {
	if err := h.check(); err != nil {
		return nil, err
	}
	id, err := s.registerFunc(&h.typ, nil)
	if err != nil {
		return nil, err
	}
	return &Func{store: s, record: s.newHostRecord(h, nil, id), typ: &h.typ}, nil
}

// noContext stands in for the context of a host function that no instance imported.
var noContext [abi.ContextHeaderSize / 8]uint64

// reserveHostRecords makes room for n more. Records never move, so it starts a new run.
func (s *Store) reserveHostRecords(n int) {
	if cap(s.hostRecords)-len(s.hostRecords) < n {
		s.fullHostRecords, s.hostRecords = append(s.fullHostRecords, s.hostRecords), make([]hostRecord, 0, n)
	}
}

func (s *Store) newHostRecord(h *HostFunc, importer *Instance, id wasm.TypeID) *funcRecord {
	s.reserveHostRecords(1)
	s.hostRecords = append(s.hostRecords, hostRecord{inPlace: h.inPlace, fn: h, instance: importer})
	r := &s.hostRecords[len(s.hostRecords)-1]
	r.funcRecord = funcRecord{slot: uint64(addressOf(&stubs[abi.StubIntegerHostExit])), context: uint64(addressOf(&noContext)), typeID: id}
	if usesVectors(&h.typ) {
		r.slot = uint64(addressOf(&stubs[abi.StubHostExit]))
	}
	if importer != nil {
		r.context = uint64(importer.address())
	}
	return &r.funcRecord
}
