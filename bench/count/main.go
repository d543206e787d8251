// Count compares wasmjit's arm64 code with wazero's: its size, and how many of its
// instructions run. From the root of a checkout:
//
//	go run -C bench ./count [PROGRAM...]
//
// Both engines are built for linux/arm64 and run under qemu-aarch64, with a plugin that
// counts the instructions outside the engine's executable. So neither compiling nor host
// functions count. It needs a C compiler, and the corpus that compare builds.
package main

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

var smallInputs = map[string]string{"hash": "2", "matrix": "1", "sqlite": "2000", "gomix": "1"}

func main() {
	log.SetFlags(0)
	all, names := slices.Sorted(maps.Keys(smallInputs)), os.Args[1:]
	if slices.ContainsFunc(names, func(name string) bool { return smallInputs[name] == "" }) {
		log.Fatalf("usage: count [PROGRAM...]; the programs are %v", all)
	}
	if len(names) == 0 {
		names = all
	}
	work, err := os.MkdirTemp("", "wasmjit-count")
	if err != nil {
		log.Fatal(err)
	}
	s := &session{work: work}
	s.build()
	fmt.Println("| Program | Code, kB | wazero's | Instructions, millions | With explicit checks | wazero's |\n|---|---|---|---|---|---|")
	for _, name := range names {
		s.compare(name)
	}
	os.RemoveAll(work)
}

// A session keeps the engines and the plugin in a folder of its own.
type session struct{ work string }

func (s *session) path(name string) string { return filepath.Join(s.work, name) }

func (s *session) fail(format string, args ...any) {
	os.RemoveAll(s.work)
	log.Fatalf(format, args...)
}

func (s *session) run(name string, args ...string) (stdout, stderr string) {
	var errs bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0"), &errs
	out, err := cmd.Output()
	if err != nil {
		s.fail("%s: %v\n%s", cmd, err, &errs)
	}
	return string(out), errs.String()
}

// number returns what the one group of a pattern matches.
func (s *session) number(pattern, text string) float64 {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		s.fail("no %q in %q", pattern, text)
	}
	n, _ := strconv.ParseFloat(match[1], 64) // only digits match
	return n
}

func (s *session) build() {
	s.run("go", "build", "-C", "..", "-o", s.path("wasmjit"), "./cmd/wasmjit")
	s.run("go", "build", "-o", s.path("wazero"), "github.com/tetratelabs/wazero/cmd/wazero")
	version := "-DVERSION=1"
	if text, _ := s.run("qemu-aarch64", "--version"); s.number(`version (\d+)`, text) >= 9 {
		version = "-DVERSION=2"
	}
	s.run("cc", "-O2", "-shared", "-fPIC", version, "-o", s.path("count.so"), "qemu/count.c")
}

// count returns a run's output, and the generated instructions that it executed.
func (s *session) count(engine string, args ...string) (string, float64) {
	out, report := s.run("qemu-aarch64", append([]string{"-plugin", s.path("count.so"), s.path(engine), "run"}, args...)...)
	return out, s.number(`generated instructions: (\d+)`, report)
}

// wazeroSize reads the length of the code from the one entry of wazero's cache.
func (s *session) wazeroSize(cache string) float64 {
	entries, _ := filepath.Glob(filepath.Join(cache, "*", "*"))
	if len(entries) != 1 {
		s.fail("wazero's cache has %d entries", len(entries))
	}
	entry, err := os.ReadFile(entries[0])
	rest, ok := bytes.CutPrefix(entry, []byte("WAZEVO"))
	if !ok {
		s.fail("%s is not an entry of wazero's cache: %v", entries[0], err)
	}
	rest = rest[1+rest[0]:] // its version
	functions := binary.LittleEndian.Uint32(rest)
	return float64(binary.LittleEndian.Uint64(rest[4+8*functions:]))
}

func (s *session) compare(name string) {
	home, _ := os.UserHomeDir() // without one, the module is reported missing
	corpus := cmp.Or(os.Getenv("CORPUS"), filepath.Join(home, ".cache", "wasmjit-bench", "corpus"))
	module, input, cache := filepath.Join(corpus, name+".wasm"), smallInputs[name], s.path(name+".cache")
	want, theirs := s.count("wazero", "-cachedir="+cache, module, input)
	ours := func(bounds string) float64 {
		got, n := s.count("wasmjit", "--tier=opt", "--no-cache", "--bounds="+bounds, module, input)
		if got != want {
			s.fail("%s prints %q, and under wazero %q", name, got, want)
		}
		return n
	}
	report, _ := s.run("qemu-aarch64", s.path("wasmjit"), "compile", "--tier=opt", "--no-cache", module)
	fmt.Printf("| %s %s | %.0f | %.0f | %.1f | %.1f | %.1f |\n", name, input,
		s.number(`(\d+) bytes of code`, report)/1e3, s.wazeroSize(cache)/1e3, ours("guard")/1e6, ours("explicit")/1e6, theirs/1e6)
}
