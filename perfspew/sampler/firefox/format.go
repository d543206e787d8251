package firefox

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/wasmjit/wasmjit/perfspew/sampler"
)

// The viewer upgrades old files, so the version is pinned: this is the first that
// can hold source text.
const (
	processedVersion = 64
	geckoVersion     = 33
	intervalPhase    = 1
)

// list is a JSON array, even when it is nil.
type list[T any] []T

func (l list[T]) MarshalJSON() ([]byte, error) {
	if l == nil {
		return []byte("[]"), nil
	}
	return json.Marshal([]T(l))
}

// empty is a list that is never filled.
type empty = list[struct{}]

// optional is a number, or null for sampler.None.
type optional int

func (o optional) MarshalJSON() ([]byte, error) {
	if o == sampler.None {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(o), 10), nil
}

func unlessZero(n uint32) optional {
	if n == 0 {
		return sampler.None
	}
	return optional(n)
}

func repeat[T any](value T, n int) list[T] { return slices.Repeat(list[T]{value}, n) }

func nulls(n int) list[optional] { return repeat[optional](sampler.None, n) }

type file struct {
	Meta    meta     `json:"meta"`
	Libs    empty    `json:"libs"`
	Shared  *shared  `json:"shared"`
	Threads []thread `json:"threads"`
}

type meta struct {
	Version                    int            `json:"version"`
	PreprocessedProfileVersion int            `json:"preprocessedProfileVersion"`
	Product                    string         `json:"product"`
	ProcessType                int            `json:"processType"`
	Stackwalk                  int            `json:"stackwalk"`
	Interval                   float64        `json:"interval"`
	StartTime                  float64        `json:"startTime"`
	ProfilingStartTime         float64        `json:"profilingStartTime"`
	ProfilingEndTime           float64        `json:"profilingEndTime"`
	Symbolicated               bool           `json:"symbolicated"`
	SymbolicationNotSupported  bool           `json:"symbolicationNotSupported"`
	UsesOnlyOneStackType       bool           `json:"usesOnlyOneStackType"`
	SourceCodeIsNotOnSearchfox bool           `json:"sourceCodeIsNotOnSearchfox"`
	KeepProfileThreadOrder     bool           `json:"keepProfileThreadOrder"`
	SampleUnits                sampleUnits    `json:"sampleUnits"`
	Categories                 []category     `json:"categories"`
	MarkerSchema               []markerSchema `json:"markerSchema"`

	Annotation sampler.Annotation `json:"wasmjit"` // the viewer ignores it
}

type sampleUnits struct {
	Time           string `json:"time"`
	EventDelay     string `json:"eventDelay"`
	ThreadCPUDelta string `json:"threadCPUDelta"`
}

type category struct {
	Name          string   `json:"name"`
	Color         string   `json:"color"`
	Subcategories []string `json:"subcategories"`
}

type markerSchema struct {
	Name       string        `json:"name"`
	Display    []string      `json:"display"`
	ChartLabel string        `json:"chartLabel"`
	TableLabel string        `json:"tableLabel"`
	Fields     []markerField `json:"fields"`
}

type markerField struct {
	Key    string `json:"key"`
	Label  string `json:"label"`
	Format string `json:"format"`
}

type shared struct {
	StringArray list[string] `json:"stringArray"`
	StackTable  struct {
		Length int            `json:"length"`
		Frame  list[int]      `json:"frame"`
		Prefix list[optional] `json:"prefix"`
	} `json:"stackTable"`
	FrameTable struct {
		Length           int            `json:"length"`
		Func             list[int]      `json:"func"`
		InlineDepth      list[int]      `json:"inlineDepth"`
		Category         list[int]      `json:"category"`
		Subcategory      list[int]      `json:"subcategory"`
		Line             list[optional] `json:"line"`
		Column           list[optional] `json:"column"`
		Address          list[int]      `json:"address"`
		NativeSymbol     list[optional] `json:"nativeSymbol"`
		InnerWindowID    list[int]      `json:"innerWindowID"`
		OriginalLocation list[optional] `json:"originalLocation"`
	} `json:"frameTable"`
	FuncTable struct {
		Length           int            `json:"length"`
		Name             list[int]      `json:"name"`
		Source           list[optional] `json:"source"`
		IsJS             list[bool]     `json:"isJS"`
		RelevantForJS    list[bool]     `json:"relevantForJS"`
		Resource         list[int]      `json:"resource"`
		LineNumber       list[optional] `json:"lineNumber"`
		ColumnNumber     list[optional] `json:"columnNumber"`
		OriginalLocation list[optional] `json:"originalLocation"`
	} `json:"funcTable"`
	Sources struct {
		Length       int            `json:"length"`
		Filename     list[int]      `json:"filename"`
		Content      []*string      `json:"content"`
		ID           list[optional] `json:"id"`
		StartLine    list[int]      `json:"startLine"`
		StartColumn  list[int]      `json:"startColumn"`
		SourceMapURL list[optional] `json:"sourceMapURL"`
	} `json:"sources"`
	ResourceTable struct {
		Length int   `json:"length"`
		Lib    empty `json:"lib"`
		Name   empty `json:"name"`
		Host   empty `json:"host"`
		Type   empty `json:"type"`
	} `json:"resourceTable"`
	NativeSymbols struct {
		Length       int   `json:"length"`
		LibIndex     empty `json:"libIndex"`
		Address      empty `json:"address"`
		Name         empty `json:"name"`
		FunctionSize empty `json:"functionSize"`
	} `json:"nativeSymbols"`
	SourceLocationTable struct {
		Length int   `json:"length"`
		Source empty `json:"source"`
		Line   empty `json:"line"`
		Column empty `json:"column"`
	} `json:"sourceLocationTable"`
}

type thread struct {
	Name                  string   `json:"name"`
	ProcessName           string   `json:"processName"`
	ProcessType           string   `json:"processType"`
	PID                   string   `json:"pid"`
	TID                   int      `json:"tid"`
	IsMainThread          bool     `json:"isMainThread"`
	ShowMarkersInTimeline bool     `json:"showMarkersInTimeline"`
	ProcessStartupTime    float64  `json:"processStartupTime"`
	ProcessShutdownTime   *float64 `json:"processShutdownTime"`
	RegisterTime          float64  `json:"registerTime"`
	UnregisterTime        *float64 `json:"unregisterTime"`
	PausedRanges          empty    `json:"pausedRanges"`
	Samples               struct {
		Length         int           `json:"length"`
		Stack          list[int]     `json:"stack"`
		Time           list[float64] `json:"time"`
		Weight         list[int64]   `json:"weight"`
		WeightType     string        `json:"weightType"`
		ThreadCPUDelta list[int64]   `json:"threadCPUDelta"`
	} `json:"samples"`
	Markers markerTable `json:"markers"`
}

type markerTable struct {
	Length    int              `json:"length"`
	Name      list[int]        `json:"name"`
	StartTime list[float64]    `json:"startTime"`
	EndTime   list[float64]    `json:"endTime"`
	Phase     list[int]        `json:"phase"`
	Category  list[int]        `json:"category"`
	Data      list[markerData] `json:"data"`
}

type markerData struct {
	Type  string `json:"type"`
	First string `json:"first"`
	Funcs int    `json:"funcs"`
}
