package explore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Query chooses what to show.
type Query struct {
	// Funcs, if empty, stands for the profile's hottest: Most of them at most.
	Funcs []uint32
	Most  int
	// Baseline and Optimized say which tiers may be shown.
	Baseline, Optimized bool
	// Profile may be nil.
	Profile *Profile
}

// Report is what an output shows.
type Report struct {
	Functions []*Function
	// Samples counts all the samples of the profile; it is 0 without one.
	Samples int
}

// minShare is the part of the hottest function's samples below which another is not worth showing.
const minShare = 0.02

// Report explains each version that the profile sampled of the chosen functions.
// Any other function is shown in the best tier that is allowed.
func (m *Module) Report(q Query) (*Report, error) {
	r := new(Report)
	var hot []*sampledCode
	if q.Profile != nil {
		r.Samples, hot = q.Profile.total, m.within(q.Profile)
		if len(hot) == 0 {
			return nil, errors.New("the profile has no samples in this module")
		}
		hot = slices.DeleteFunc(hot, func(c *sampledCode) bool { return c.Optimized && !q.Optimized || !c.Optimized && !q.Baseline })
		slices.SortStableFunc(hot, func(a, b *sampledCode) int { return cmp.Compare(b.total, a.total) })
	}
	var chosen []*sampledCode
	for _, index := range q.Funcs {
		versions := slices.DeleteFunc(slices.Clone(hot), func(c *sampledCode) bool { return c.Func != index })
		if len(versions) == 0 {
			versions = []*sampledCode{{Version: Version{Func: index, Optimized: q.Optimized}}}
		}
		chosen = append(chosen, versions...)
	}
	if len(q.Funcs) == 0 {
		for _, c := range hot[:min(len(hot), q.Most)] {
			if float64(c.total) >= minShare*float64(hot[0].total) {
				chosen = append(chosen, c)
			}
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New("the profile has no samples in that tier")
	}
	for _, c := range chosen {
		f, err := m.explainSampled(c)
		if err != nil {
			return nil, err
		}
		r.Functions = append(r.Functions, f)
	}
	return r, nil
}

// within returns the profile's code that may be of this module: a run can have several.
func (m *Module) within(p *Profile) []*sampledCode {
	return slices.DeleteFunc(slices.Clone(p.code), func(c *sampledCode) bool {
		return c.Func < m.code.ImportedFuncs || uint64(c.Func) >= uint64(len(m.code.Funcs))
	})
}

func (m *Module) explainSampled(c *sampledCode) (*Function, error) {
	f, err := m.Explain(c.Version)
	if err != nil || c.total == 0 {
		return f, err
	}
	if f.Size != c.size {
		return nil, fmt.Errorf("the profile has other code for %s: it is of another module, or another version of wasmjit", f.Name)
	}
	for offset, count := range c.samples {
		f.addSamples(offset, count)
	}
	return f, nil
}
