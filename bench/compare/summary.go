package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// A target is a speed that wasmjit is held to, as a geometric mean of ratios.
type target struct {
	title      string
	mode       mode
	ours       string
	rivals     string // the fastest counts, on each program
	must, goal float64
	floor      float64 // for any one program
	onlyGo     bool
}

var targets = []target{
	{title: "Optimized code against wazero", mode: execute, ours: "wasmjit-opt", rivals: "wazero", must: 2.6, goal: 3},
	{title: "Optimized code against wazy", mode: execute, ours: "wasmjit-opt", rivals: "wazy", must: 1.75, goal: 2},
	{title: "Optimized code against the better of TurboFan and Cranelift", mode: execute, ours: "wasmjit-opt", rivals: "turbofan cranelift",
		must: 1.1, goal: 1.25, floor: 0.9},
	{title: "Go programs against TurboFan", mode: execute, ours: "wasmjit-opt", rivals: "turbofan", must: 1.4, goal: 2, onlyGo: true},
	{title: "Cold runs against V8", mode: cold, ours: "wasmjit", rivals: "v8", must: 1.7, goal: 2, floor: 0.9},
	{title: "Baseline compile speed against Liftoff", mode: compile, ours: "wasmjit-baseline", rivals: "liftoff", must: 2, goal: 3},
	{title: "Baseline code against Liftoff", mode: execute, ours: "wasmjit-baseline", rivals: "liftoff", must: 1.1, goal: 1.3},
	{title: "Optimizer compile speed against the fastest optimizer", mode: compile, ours: "wasmjit-opt", rivals: "wazero wazy cranelift turbofan",
		must: 3, goal: 5},
}

// summaryPlan returns the tables and columns that the targets need.
func summaryPlan() (r results) {
	for _, m := range []mode{execute, cold, compile} {
		t := table{Mode: m}
		for _, g := range targets {
			for _, engine := range words(g.ours + " " + g.rivals) {
				if g.mode == m && !slices.Contains(t.Engines, engine) {
					t.Engines = append(t.Engines, engine)
				}
			}
		}
		r = append(r, t)
	}
	return r
}

type standing struct {
	programs int
	mean     float64
	worst    ratio
	verdict  string
}

// judge reports false if the results lack an engine that the target names, or a program to compare.
func (g target) judge(r results) (standing, bool) {
	t := r.table(g.mode)
	rows := slices.DeleteFunc(slices.Clone(t.Rows), func(r row) bool { return g.onlyGo && !r.Go })
	all := ratios(rows, g.ours, words(g.rivals)...)
	if all == nil || slices.ContainsFunc(words(g.rivals), func(rival string) bool { return !slices.Contains(t.Engines, rival) }) {
		return standing{}, false
	}
	s := standing{programs: len(all), mean: geometricMean(all)}
	s.worst = slices.MinFunc(all, func(a, b ratio) int { return cmp.Compare(a.value, b.value) })
	failed := slices.IndexFunc(rows, func(r row) bool { return !r.Cells.has(g.ours) })
	switch {
	case failed >= 0:
		s.verdict = "fails on " + rows[failed].Program
	case s.mean < g.must || s.worst.value < g.floor:
		s.verdict = "missed"
	case s.mean < g.goal:
		s.verdict = "reached"
	default:
		s.verdict = "goal reached"
	}
	return s, true
}

// printSummary prints a Markdown table.
func printSummary(w io.Writer, r results) {
	fmt.Fprintln(w, "| Speed of wasmjit | Programs | Mean | Worst | Must reach | Goal | Verdict |\n|---|---|---|---|---|---|---|")
	for _, g := range targets {
		must := fmt.Sprintf("%gx", g.must)
		if g.floor > 0 {
			must += fmt.Sprintf(", none below %gx", g.floor)
		}
		if s, ok := g.judge(r); ok {
			fmt.Fprintf(w, "| %s | %d | %.2fx | %.2fx, %s | %s | %gx | %s |\n",
				g.title, s.programs, s.mean, s.worst.value, s.worst.program, must, g.goal, s.verdict)
		} else {
			fmt.Fprintf(w, "| %s | 0 | - | - | %s | %gx | not measured |\n", g.title, must, g.goal)
		}
	}
}
