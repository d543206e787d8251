package main

import (
	"errors"
	"flag"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasi"
)

// settings holds the values of all flags.
type settings struct {
	engine   wasmjit.Config
	system   wasi.Config
	invoke   *string // an export's name may be empty
	preloads []preload
	timeout  time.Duration
	profile  profileSettings
	noCache  bool
	stats    *stopwatch
	perfData string
	vtune    bool
	explore  exploring
}

type preload struct{ name, path string }

// An option is a flag. A value in brackets may be left out.
type option struct {
	name, value, meaning string
	set                  func(s *settings, value string) error
}

var options = [...]option{
	{"tier", "=auto|baseline|opt", "auto compiles on first use and optimizes what is hot", (*settings).setTier},
	{"tier-up-after", "=N", "Optimize after N calls and loop turns, in the foreground", (*settings).setTierUpAfter},
	{"dir", "=HOST[::GUEST][::ro]", "Show a folder to the guest, read-only with ::ro; repeatable", (*settings).addMount},
	{"env", "=KEY[=VALUE]", "Set a variable, by default to its value here; repeatable", (*settings).addVariable},
	{"invoke", "=NAME", "Call this export with the arguments and print its results", (*settings).setInvoke},
	{"preload", "=NAME=MODULE", "Link another module under NAME; repeatable", (*settings).addPreload},
	{"timeout", "=DURATION", "Stop after this long, such as 500ms or 2m", (*settings).setTimeout},
	{"jobs", "=N", "Compile on N threads; the default is one per core", (*settings).setJobs},
	{"cache-dir", "=DIR", "Keep compiled code here; \"wasmjit cache dir\" prints the default", (*settings).setCacheDir},
	{"no-cache", "", "Neither read nor write compiled code", (*settings).setNoCache},
	{"stats", "", "Print where the time went to standard error", (*settings).setStats},
	{"perf", "[=MODE]", "Describe the code to perf and samply: auto, source, wasm, ir or names", (*settings).setPerf},
	{"perf-dir", "=DIR", "Where --perf writes jit-PID.dump and the listings", (*settings).setPerfDir},
	{"perf-data", "=FILE", "Where the recording goes; the default is perf.data", (*settings).setPerfData},
	{"profile", "=FILE", "Samples, in .json[.gz] (Firefox), .pprof or .pb.gz; for run, - is a table", (*settings).setProfile},
	{"profile-rate", "=HZ", "Ask for this many samples a second; the default is 1000", (*settings).setProfileRate},
	{"source-dir", "=DIR", "Read guest source here too, beside . and the module's folder; repeatable", (*settings).addSourceDir},
	{"vtune", "", "Report the code to VTune; needs a build with -tags vtune", (*settings).setVTune},
	{"func", "=NAME", "Show this function, given by name or index; repeatable", (*settings).addFunc},
	{"html", "=FILE", "Write a web page instead of text", (*settings).setHTML},
}

func findOption(name string) option {
	return options[slices.IndexFunc(options[:], func(o option) bool { return o.name == name })]
}

func (o option) valueIsOptional() bool { return o.value == "" || o.value[0] == '[' }

func (o option) define(flags *flag.FlagSet, s *settings) {
	set := func(value string) error { return o.set(s, value) }
	if o.valueIsOptional() {
		flags.BoolFunc(o.name, "", set)
	} else {
		flags.Func(o.name, "", set)
	}
}

func (s *settings) setTier(name string) error { return s.engine.Tier.UnmarshalText([]byte(name)) }

func (s *settings) setPerf(mode string) error {
	if mode == "true" { // what package flag passes for a flag without a value
		mode = string(wasmjit.PerfAuto)
	}
	if mode == "" {
		return errors.New(`want a mode after "="`)
	}
	return s.engine.Perf.UnmarshalText([]byte(mode))
}

func (s *settings) setPerfDir(dir string) error {
	s.engine.PerfDir = dir
	return nil
}

func (s *settings) addSourceDir(dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return errors.New("want a folder that exists")
	}
	s.engine.SourceDirs = append(s.engine.SourceDirs, dir)
	return nil
}

// allowSourcesOf adds the folders in which source is sought without a flag.
func (s *settings) allowSourcesOf(module string) {
	s.engine.SourceDirs = append([]string{filepath.Dir(module), "."}, s.engine.SourceDirs...)
	for _, p := range s.preloads {
		s.engine.SourceDirs = append(s.engine.SourceDirs, filepath.Dir(p.path))
	}
}

func (s *settings) setInvoke(name string) error {
	s.invoke = &name
	return nil
}

func (s *settings) setJobs(value string) (err error) {
	if s.engine.Jobs, err = strconv.Atoi(value); err != nil || s.engine.Jobs < 1 {
		return errors.New("want a whole number, 1 or more")
	}
	return nil
}

func (s *settings) setTierUpAfter(value string) error {
	n, err := strconv.ParseInt(value, 10, 32)
	if s.engine.TierUpAfter = int32(n); err != nil || n < 1 {
		return errors.New("want a whole number, 1 or more")
	}
	return nil
}

func (s *settings) setTimeout(value string) (err error) {
	if s.timeout, err = time.ParseDuration(value); err != nil || s.timeout <= 0 {
		return errors.New("want a positive duration with a unit, such as 500ms or 2m")
	}
	return nil
}

func (s *settings) addMount(value string) error {
	value, readOnly := strings.CutSuffix(value, "::ro")
	host, guest, named := strings.Cut(value, "::")
	if !named {
		guest = filepath.ToSlash(host)
	}
	if host == "" || guest == "" || strings.Contains(guest, "::") {
		return errors.New("want HOST[::GUEST][::ro]")
	}
	// C and Rust guests take "." and "/" for the same; Go guests understand only "/".
	if guest = path.Clean(guest); guest == "." {
		guest = "/"
	}
	s.system.Mounts = append(s.system.Mounts, wasi.Mount{Host: host, Guest: guest, ReadOnly: readOnly})
	return nil
}

func (s *settings) addVariable(variable string) error {
	key, value, found := strings.Cut(variable, "=")
	if key == "" {
		return errors.New("want KEY[=VALUE]")
	}
	if !found {
		value, found = os.LookupEnv(key)
	}
	// Guests disagree on which of two definitions counts, so only the last is passed.
	s.system.Env = slices.DeleteFunc(s.system.Env, func(v string) bool { return strings.HasPrefix(v, key+"=") })
	if found {
		s.system.Env = append(s.system.Env, key+"="+value)
	}
	return nil
}

func (s *settings) addPreload(value string) error {
	name, path, _ := strings.Cut(value, "=")
	if path == "" {
		return errors.New("want NAME=MODULE")
	}
	if slices.ContainsFunc(s.preloads, func(p preload) bool { return p.name == name }) {
		return errors.New("that name is already taken")
	}
	s.preloads = append(s.preloads, preload{name, path})
	return nil
}

// parseMixed takes flags from anywhere before a "--".
func parseMixed(flags *flag.FlagSet, words []string) (operands []string, err error) {
	var last []string
	if i := slices.Index(words, "--"); i >= 0 {
		words, last = words[:i], words[i+1:]
	}
	for {
		if err := flags.Parse(words); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return append(operands, last...), nil
		}
		operands, words = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

// parseRun returns the module and the guest's arguments. Only the profiling flags
// may follow the module: the first other word, or "--", starts the arguments.
func parseRun(flags *flag.FlagSet, words []string) (operands []string, err error) {
	if err := flags.Parse(words); err != nil || flags.NArg() == 0 {
		return nil, err
	}
	module, words := flags.Arg(0), flags.Args()[1:]
	for len(words) > 0 {
		name, _, _ := strings.Cut(words[0], "=")
		if name != "--perf" && name != "--perf-dir" {
			break
		}
		count := 1
		if words[0] == "--perf-dir" {
			count = min(2, len(words))
		}
		if err := flags.Parse(words[:count]); err != nil {
			return nil, err
		}
		words = words[count:]
	}
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	return append([]string{module}, words...), nil
}
