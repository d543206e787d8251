package text_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/wasm/text"
)

const sampleScript = `(module $a (func (export "f")))
(module definition $d binary "\00asm" "\01\00\00\00")
(module instance $i $d) (module instance)

(register "name" $i)
(invoke $a "f" (i64.const -1) (ref.null func) (ref.extern 3) (ref.host 4))
(assert_return (get "g")
  (either (f32.const nan:canonical) (either (f32.const -0x1p-1)))
  (v128.const f64x2 nan:arithmetic -nan:0x1) (v128.const i16x8 0 1 2 3 4 5 6 0xffff) (ref.i31) (ref.null))
(assert_trap (invoke "f") "unreachable")
(assert_exhaustion (invoke "f") "stack")
(assert_exception (invoke "f"))
(assert_trap (module (start 0)) "at start")
(assert_malformed (module quote "(fu" "nc x)") "quoted")
(assert_malformed (module
  (func x)) "inline")
(assert_invalid (module) "invalid")
(assert_unlinkable (module instance $j $d) "link")
`

func describe(c text.Command) string {
	switch c := c.(type) {
	case *text.Module:
		return fmt.Sprintf("module %q %t form %d, %d bytes, %v", c.Name, c.Definition, c.Form, len(c.Binary), c.Err)
	case *text.Instance:
		return fmt.Sprintf("instance %q of %q", c.Name, c.Module)
	case *text.Register:
		return fmt.Sprintf("register %q as %q", c.Instance, c.As)
	case *text.Action:
		return fmt.Sprintf("get=%t %q %q %v", c.Get, c.Instance, c.Export, c.Args)
	case *text.AssertReturn:
		return fmt.Sprint(describe(c.Action), " returns ", c.Results)
	case *text.AssertAbort:
		return fmt.Sprintf("%s %q: %s", c.Failure, c.Message, describe(c.Action))
	case *text.AssertRejected:
		return fmt.Sprintf("%s %q: %s", c.Failure, c.Message, describe(c.Subject))
	}
	return "?"
}

func TestScript(t *testing.T) {
	for src, want := range map[string]string{
		sampleScript: `1 module "a" false form 0, 42 bytes, <nil>
2 module "d" true form 1, 8 bytes, <nil>
3 instance "i" of "d"
3 instance "" of ""
5 register "i" as "name"
6 get=false "a" "f" [(i64.const -1) (ref.null func) (ref.extern 3) (ref.host 4)]
7 get=true "" "g" [] returns [[(f32.const nan:canonical) (f32.const -0.5)] [(v128.const f64x2 nan:arithmetic -nan:0x1)] [(v128.const i16x8 0 1 2 3 4 5 6 -1)] [(ref.i31)] [(ref.null)]]
10 assert_trap "unreachable": get=false "" "f" []
11 assert_exhaustion "stack": get=false "" "f" []
12 assert_exception "": get=false "" "f" []
13 assert_trap "at start": module "" false form 0, 11 bytes, <nil>
14 assert_malformed "quoted": module "" false form 2, 0 bytes, 1:7: unknown operator "x"
15 assert_malformed "inline": module "" false form 0, 0 bytes, 16:9: unknown operator "x"
17 assert_invalid "invalid": module "" false form 0, 8 bytes, <nil>
18 assert_unlinkable "link": instance "j" of "d"
`,
		"\n(memory 1)\n(memory 2)": "2 module \"\" false form 0, 15 bytes, <nil>\n",
		";; nothing":               "",
	} {
		for _, saved := range []string{src, "\ufeff" + strings.ReplaceAll(src, "\n", "\r\n")} {
			commands, err := text.ParseScript([]byte(saved))
			if err != nil {
				t.Fatal(err)
			}
			var got strings.Builder
			for _, c := range commands {
				fmt.Fprintln(&got, c.Line(), describe(c))
			}
			if got.String() != want {
				t.Errorf("got\n%s\nwant\n%s", &got, want)
			}
		}
	}
}

func TestScriptErrors(t *testing.T) {
	for src, want := range map[string]string{
		"(module)\n(assert_nothing)":                          `2:1: unexpected token "(assert_nothing": expected a command`,
		`(invoke "f" (f32.const nan:canonical))`:              `1:13: unexpected token: an argument must be a value`,
		`(assert_return (get "g") (i32.const nan:canonical))`: `1:37: unexpected token`,
		`(assert_return (get "g") (either))`:                  `1:33: unexpected token ")": expected a value`,
		`(assert_invalid (invoke "f") "")`:                    `1:17: unexpected token "(invoke": expected "(module"`,
		"(module (func x)":                                    `1:1: unclosed list`,
	} {
		if _, err := text.ParseScript([]byte(src)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", src, err, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern string
		bits    [2]uint64
		want    bool
	}{
		{"f32.const nan:canonical", [2]uint64{0xffc00000}, true},
		{"f32.const nan:canonical", [2]uint64{0x7fc00001}, false},
		{"f32.const nan:arithmetic", [2]uint64{0x7fc00001}, true},
		{"f32.const nan:arithmetic", [2]uint64{0x7f800001}, false},
		{"f64.const nan:arithmetic", [2]uint64{0x7ff0 << 48}, false},
		{"f64.const nan", [2]uint64{0xfff8 << 48}, false},
		{"f64.const 0", [2]uint64{1 << 63}, false},
		{"i64.const -1", [2]uint64{1<<64 - 1}, true},
		{"v128.const f32x4 0 1 0 nan:canonical", [2]uint64{0x3f800000 << 32, 0xffc00000 << 32}, true},
		{"v128.const f32x4 0 1 0 nan:canonical", [2]uint64{0x3f800000 << 32, 0xffc00000<<32 | 1}, false},
		{"v128.const i8x16 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1", [2]uint64{0, 1 << 56}, true},
		{"v128.const i8x16 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1", [2]uint64{}, false},
	} {
		commands, err := text.ParseScript([]byte(`(assert_return (get "") (` + c.pattern + `))`))
		if err != nil {
			t.Fatal(err)
		}
		if got := commands[0].(*text.AssertReturn).Results[0][0].MatchesBits(c.bits); got != c.want {
			t.Errorf("%s against %#x: got %t", c.pattern, c.bits, got)
		}
	}
}
