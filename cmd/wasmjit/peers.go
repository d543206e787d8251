package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// This file reads the command lines of wasmtime and wazero. Their flags are
// accepted under any name of the program, and stand for our own.

const peerDetails = `The common flags of wasmtime (-W, -S, -C, -O) and of wazero (-mount, -cachedir,
-workers, -interpreter) work too. So does a link to this program with either
name: then every word after MODULE is the guest's, and "run" may be left out.
`

// standsIn reports whether the program was started under a peer's name.
func standsIn() bool {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(os.Args[0])), ".exe")
	return name == "wasmtime" || name == "wazero"
}

// A peerFlag is another name for one of our options.
type peerFlag struct {
	name, ours string
	// translate turns the peer's value into ours. If it is nil, they are alike.
	translate func(value string) (string, error)
}

var wazeroFlags = [...]peerFlag{
	{"mount", "dir", wazeroMount},
	{"cachedir", "cache-dir", nil},
	{"workers", "jobs", nil},
}

var wasmtimeGroups = [...]struct{ letter, name string }{{"W", "wasm"}, {"S", "wasi"}, {"C", "codegen"}, {"O", "optimize"}}

// wasmtimeSettings are named by the letter of their group and then their key:
// "-W timeout=1s", or "-Wtimeout=1s".
var wasmtimeSettings = [...]peerFlag{
	{"Wmax-wasm-stack", "max-stack", nil},
	{"Wmax-memory-size", "max-memory", nil},
	{"Wfuel", "fuel", nil},
	{"Wtimeout", "timeout", nil},
	{"Sinherit-env", "env-inherit", when(true, "true")},
	{"Stcplisten", "listen", nil},
	{"Oopt-level", "tier", wasmtimeLevel},
	{"Ccache", "no-cache", when(false, "true")},
	{"Cparallel-compilation", "jobs", when(false, "1")},
}

// alwaysOn lists the switches of wasmtime that ask for what wasmjit always does.
const alwaysOn = "Wall-proposals Wbulk-memory Wexceptions Wextended-const Wfunction-references Wgc Wmemory64 Wmulti-memory " +
	"Wmulti-value Wreference-types Wrelaxed-simd Wshared-memory Wsimd Wtail-call Wthreads Wwide-arithmetic Scli Scommon"

// errNoEffect is the translation of a value that leaves our default as it is.
var errNoEffect = errors.New("no effect")

// definePeerFlags adds the peers' names for the flags that the set has.
func definePeerFlags(flags *flag.FlagSet) {
	for _, p := range &wazeroFlags {
		if flags.Lookup(p.ours) != nil {
			flags.Func(p.name, "", func(value string) error { return p.set(flags, value) })
		}
	}
	if flags.Lookup("tier") != nil {
		flags.BoolFunc("interpreter", "", func(value string) error {
			return peerFlag{ours: "tier", translate: when(true, "interp")}.set(flags, value)
		})
	}
	for _, g := range &wasmtimeGroups {
		set := func(list string) error { return setWasmtime(flags, g.letter, list) }
		flags.Func(g.letter, "", set)
		flags.Func(g.name, "", set)
	}
}

func (p peerFlag) set(flags *flag.FlagSet, value string) (err error) {
	if p.translate != nil {
		value, err = p.translate(value)
	}
	switch err {
	case nil:
		return flags.Set(p.ours, value)
	case errNoEffect:
		return nil
	}
	return err
}

// parseFlags is flags.Parse, but takes "-Wkey" for "-W key".
func parseFlags(flags *flag.FlagSet, words []string) error {
	words = slices.Clone(words)
	for i := 0; i < len(words) && len(words[i]) > 1 && words[i][0] == '-' && words[i] != "--"; i++ {
		name, _, hasValue := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		if f := flags.Lookup(name); f != nil {
			if boolean, _ := f.Value.(interface{ IsBoolFlag() bool }); !hasValue && (boolean == nil || !boolean.IsBoolFlag()) {
				i++
			}
		} else if strings.Contains("WSCO", words[i][1:2]) {
			words[i] = words[i][:2] + "=" + words[i][2:]
		}
	}
	err := flags.Parse(words)
	if err == nil || err == flag.ErrHelp {
		return err
	}
	return errors.New(strings.NewReplacer(flagWording[:]...).Replace(err.Error()))
}

// flagWording pairs the words of package flag with those of the help.
var flagWording = [...]string{
	"flag provided but not defined: -", "unknown flag: ",
	"flag needs an argument: -", "want a value for --",
	"invalid boolean value", "invalid value",
	`" for flag -`, `" for --`,
	`" for -`, `" for --`,
}

// setWasmtime applies a list of the form KEY[=VALUE],... to a group of settings.
func setWasmtime(flags *flag.FlagSet, group, list string) error {
	for setting := range strings.SplitSeq(list, ",") {
		key, value, _ := strings.Cut(setting, "=")
		i := slices.IndexFunc(wasmtimeSettings[:], func(p peerFlag) bool { return p.name == group+key })
		var err error
		switch {
		case i >= 0:
			err = wasmtimeSettings[i].set(flags, value)
		case !slices.Contains(strings.Fields(alwaysOn), group+key):
			err = errors.New("wasmjit has no such setting; leave it out")
		default:
			var on bool
			if on, err = wasmtimeSwitch(value); err == nil && !on {
				err = errors.New("wasmjit cannot turn that off")
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func wasmtimeSwitch(value string) (on bool, err error) {
	switch value {
	case "", "y", "yes", "true":
		return true, nil
	case "n", "no", "false":
		return false, nil
	}
	return false, errors.New("want y or n")
}

func wasmtimeLevel(level string) (string, error) {
	switch level {
	case "0":
		return "baseline", nil
	case "1", "2", "s":
		return "", errNoEffect
	}
	return "", errors.New("want 0, 1, 2 or s")
}

// when translates a switch that in the given position stands for our value.
func when(position bool, ours string) func(string) (string, error) {
	return func(value string) (string, error) {
		on, err := wasmtimeSwitch(value)
		if err == nil && on != position {
			err = errNoEffect
		}
		return ours, err
	}
}

// wazeroMount translates HOST[:GUEST][:ro].
func wazeroMount(value string) (string, error) {
	value, readOnly := strings.CutSuffix(value, ":ro")
	if i := strings.LastIndexByte(value, ':'); i >= len(filepath.VolumeName(value)) {
		value = value[:i] + ":" + value[i:]
	}
	if value == "" || value[0] == ':' || strings.HasSuffix(value, "::") {
		return "", errors.New("want HOST[:GUEST][:ro]")
	}
	if readOnly {
		value += "::ro"
	}
	return value, nil
}
