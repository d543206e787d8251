package tests

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/wasi"
)

// corpusDigests holds the SHA-256 of the output of the programs that have no
// native build, on which wazero 1.12 and Node 26 agree.
var corpusDigests = map[string]string{
	"esbuild": "8c2169a57a34177115c23f90743926ff23b3613f9bfb66101c6dee1e0c21af2a",
	"yosys":   "e6de21b4f3c0033ab1befe37336298b3f57225b8767e5e2016a8a945018bd633",
}

// corpusExtraRuns holds further arguments for programs whose workload prints
// nothing when all is well.
var corpusExtraRuns = map[string][][]string{
	"gofmt": {{"/big.go.txt"}},
}

func TestCorpus(t *testing.T) {
	corpus := testenv.Corpus(t)
	var workloads map[string]struct{ Args []string }
	for _, file := range []string{"workloads.json", "more-workloads.json"} {
		data, err := os.ReadFile(filepath.Join(corpus, file))
		if err == nil {
			err = json.Unmarshal(data, &workloads)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if len(workloads) < 20 {
		t.Fatalf("only %d workloads", len(workloads))
	}
	for _, name := range slices.Sorted(maps.Keys(workloads)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkCorpusProgram(t, corpus, name, append([][]string{workloads[name].Args}, corpusExtraRuns[name]...))
		})
	}
}

func checkCorpusProgram(t *testing.T, corpus, name string, runs [][]string) {
	want, recorded := corpusDigests[name]
	if !recorded {
		if testenv.Emulated() {
			runs[0] = shortened(runs[0])
		}
		want = outputDigest(t, runs, func(args []string) string { return runNative(t, corpus, name, args) })
	}
	check := func(t *testing.T, p program) {
		got := outputDigest(t, runs, func(args []string) string {
			return p.output(t, wasi.Config{
				Args:   append([]string{name}, args...),
				Mounts: []wasi.Mount{{Host: corpus, Guest: "/", ReadOnly: true}},
			})
		})
		if got != want {
			t.Errorf("the output's SHA-256 is %s, want %s", got, want)
		}
	}
	path := filepath.Join(corpus, name+".wasm")
	inBothTiers(t, path, check)
	coldAndWarm(t, path, check)
}

// shortened returns the arguments for a tenth of the work, if the first is a count.
func shortened(args []string) []string {
	count, err := strconv.Atoi(args[0])
	if err != nil {
		return args
	}
	return append([]string{strconv.Itoa(max(count/10, 1))}, args[1:]...)
}

// coldAndWarm runs a test under auto, and again with the cache that it has left.
func coldAndWarm(t *testing.T, path string, test func(*testing.T, program)) {
	binary, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	config, optimized := wasmjit.Config{CacheDir: filepath.Join(t.TempDir(), "cache")}, 0
	for _, name := range []string{"cold", "warm"} {
		t.Run(name, func(t *testing.T) {
			module, err := engineWith(t, config).Compile(t.Context(), binary)
			if err != nil {
				t.Fatal(err)
			}
			defer module.Close()
			test(t, program{module})
			stats := module.Stats()
			if stats.Cached < optimized || stats.Cached+stats.Optimized == 0 {
				t.Errorf("%+v, after a run that optimized %d functions", stats, optimized)
			}
			optimized = stats.Optimized
		})
	}
}

func outputDigest(t *testing.T, runs [][]string, run func(args []string) string) string {
	var output string
	for _, args := range runs {
		output += run(args)
	}
	if output == "" {
		t.Error("there is no output to compare")
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(output)))
}

// runNative runs a program's native build, with the corpus in place of "/".
func runNative(t *testing.T, corpus, name string, args []string) string {
	cmd := exec.Command("./" + name + ".native")
	cmd.Dir = corpus
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strings.TrimPrefix(arg, "/"))
	}
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return string(output)
}
