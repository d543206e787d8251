package runtime

import (
	"slices"

	"github.com/wasmjit/wasmjit/codegen"
	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/target"
	"github.com/wasmjit/wasmjit/wasm"
)

// Slots returns how many 64-bit slots a value of type t takes.
func Slots(t wasm.ValType) int { return int(abi.SlotSize(t.Kind()) / 8) }

// imagePlan says where the slots of a function type lie in an image.
type imagePlan struct {
	params, results        slotPlaces
	slots                  int // enough for either
	paramBytes, stackBytes uintptr

	// simple means general registers alone, and at most one result, as nearly all
	// host functions have. The masks then say everything, which spares a call about 1 ns.
	simple     bool
	resultMask uint64
	paramMasks [generalRegs]uint64
}

const generalRegs = (abi.ImageVector - abi.ImageGeneral) / 8

type slotPlaces []slotPlace

type slotPlace struct {
	offset uintptr
	mask   uint64 // of the bits that mean something
}

func newImagePlan(t *wasm.FuncType) imagePlan {
	sig := target.Convention.Signature(t)
	p := imagePlan{
		params:     placeSlots(sig.Params),
		results:    placeSlots(sig.Results),
		paramBytes: uintptr(sig.ParamBytes),
		stackBytes: uintptr(sig.StackBytes),
	}
	p.slots = max(len(p.params), len(p.results))
	if p.simple = !usesVectors(t) && p.stackBytes == 0 && len(p.results) <= 1; p.simple {
		for i, param := range p.params {
			p.paramMasks[i] = param.mask
		}
		for _, result := range p.results {
			p.resultMask = result.mask
		}
	}
	return p
}

func placeSlots(values []codegen.Passing) slotPlaces {
	places := make(slotPlaces, 0, len(values))
	for _, v := range values {
		offset := abi.ImageStack + uintptr(v.Offset)
		if i := slices.Index(target.Convention.General, v.Reg); i >= 0 {
			offset = abi.ImageGeneral + 8*uintptr(i)
		} else if i := slices.Index(target.Convention.Vector, v.Reg); i >= 0 {
			offset = abi.ImageVector + 16*uintptr(i)
		}
		places = append(places, slotPlace{offset, meaningfulBits(v.Kind)})
		if v.Kind == wasm.KindV128 {
			places = append(places, slotPlace{offset + 8, meaningfulBits(v.Kind)})
		}
	}
	return places
}

func meaningfulBits(k wasm.Kind) uint64 {
	if k == wasm.KindI32 || k == wasm.KindF32 {
		return 1<<32 - 1
	}
	return 1<<64 - 1
}

func (places slotPlaces) read(image uintptr, slots []uint64) {
	slots = slots[:len(places)]
	for i, p := range places {
		slots[i] = *at[uint64](image + p.offset) & p.mask
	}
}

// write masks each slot too: an i32 with upper bits set would index beyond a memory's guard.
func (places slotPlaces) write(image uintptr, slots []uint64) {
	slots = slots[:len(places)]
	for i, p := range places {
		*at[uint64](image + p.offset) = slots[i] & p.mask
	}
}

func usesVectors(t *wasm.FuncType) bool {
	return slices.ContainsFunc(t.Params, isFloat) || slices.ContainsFunc(t.Results, isFloat)
}
