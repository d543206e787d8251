package debuginfo

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/internal/testenv"
	"github.com/wasmjit/wasmjit/wasm/text"
)

func segment(steps ...int) (s string) {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	for _, step := range steps {
		n := max(step<<1, -step<<1|1)
		if step == 0 {
			n = 0
		}
		for ; n >= 32; n >>= 5 {
			s += string(digits[n&31|32])
		}
		s += string(digits[n])
	}
	return s
}

func sourceMap(t testing.TB, root string, sources []string, segments ...string) string {
	return string(must(json.Marshal(map[string]any{
		"version": 3, "sourceRoot": root, "sources": sources, "mappings": strings.Join(segments, ","),
	}))(t))
}

func TestSourceMapAgreesWithDWARF(t *testing.T) {
	g, dir := testenv.Hot(t, "c"), t.TempDir()
	m, options := load(t, g.Module), Options{Dirs: []string{dir, filepath.Dir(g.Source)}}
	dwarf := New(m, options)
	var sources, segments []string
	var lastOffset, lastSource, lastLine, lastColumn int
	for index := range definedFuncs(m) {
		for _, r := range dwarf.Table(index).rows {
			step := int(r.offset) - lastOffset
			if lastOffset += step; r.Line == 0 {
				segments = append(segments, segment(step))
				continue
			}
			if !slices.Contains(sources, r.File) {
				sources = append(sources, r.File)
			}
			source, line, column := slices.Index(sources, r.File), int(r.Line)-1, int(max(r.Column, 1))-1
			segments = append(segments, segment(step, source-lastSource, line-lastLine, column-lastColumn))
			lastSource, lastLine, lastColumn = source, line, column
		}
	}
	write(t, filepath.Join(dir, "hot.map"), sourceMap(t, "", sources, segments...))
	mapped := New(decode(t, withSection(hideSections(t, m, ".debug").Bytes, "sourceMappingURL", sized(nil, "hot.map"))), options)
	for index := range definedFuncs(m) {
		for offset := range instructions(t, m, index) {
			got, want := mapped.Table(index).At(offset), dwarf.Table(index).At(offset)
			sameFile := filepath.Base(got.File) == filepath.Base(want.File) && (got.File == g.Source) == (want.File == g.Source)
			if got.Line != want.Line || want.Line != 0 && (!sameFile || got.Column != max(want.Column, 1)) {
				t.Fatalf("at %#x the map says %v, and DWARF %v", offset, got, want)
			}
		}
	}
	checkCall(t, g, mapped, "inner", "hot70", "call70")
}

// mappedOffset is the first instruction of mappedGuest.
const mappedOffset = 23

func mappedGuest(t testing.TB, url string, dirs ...string) *Info {
	module := must(text.Parse([]byte("(func nop nop nop)")))(t)
	return New(decode(t, withSection(module, "sourceMappingURL", sized(nil, url))), Options{Dirs: dirs})
}

func TestSourceMapPaths(t *testing.T) {
	dir, source, secret := sandbox(t)
	row := segment(mappedOffset, 0, 6, 2, 0)
	good := sourceMap(t, "", []string{"../src/a.c"}, row)
	for _, c := range []struct{ contents, want string }{
		{good, source},
		{"\ufeff" + good + "\r\n", source},
		{")]}'\n" + good, source},
		{sourceMap(t, "../src/", []string{"a.c"}, row), source},
		{sourceMap(t, "", []string{source}, row, "!"), source},
		{sourceMap(t, "", []string{secret}, row), unopenable(secret)},
		{sourceMap(t, "https://example.invalid", []string{"a.c"}, row), unopenable("https://example.invalid/a.c")},
		{sourceMap(t, "", nil, row), ""},
		{good[:len(good)-1], ""},
	} {
		write(t, filepath.Join(dir, "out", "a.map"), c.contents)
		want := Frame{Func: "func[0]"}
		if c.want != "" {
			want = Frame{want.Func, c.want, 7, 3}
		}
		if got := mappedGuest(t, "out/a.map", dir).Table(0).At(mappedOffset); got != want {
			t.Errorf("%s gives %v, want %v", c.contents, got, want)
		}
	}

	inside, outside := write(t, filepath.Join(dir, "a.map"), good), write(t, secret+".map", good)
	for _, url := range []string{outside, "../secret.c.map", "file://" + inside, "https://example.invalid/a.map", ""} {
		if mappedGuest(t, url, dir).Table(0).HasLines() {
			t.Errorf("the map %q was read", url)
		}
	}
	if mappedGuest(t, inside).Table(0).HasLines() || !mappedGuest(t, inside, dir).Table(0).HasLines() {
		t.Error("a map must be read if, and only if, its folder is given")
	}
}

func FuzzSourceMap(f *testing.F) {
	f.Add(sourceMap(f, "root", []string{"b.c", "c.c"}, segment(mappedOffset, 1, 6, 2), segment(1), segment(1, -1, -3, 70, 1)))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, contents string) {
		// No source can name this file, whose folder is random, by chance.
		path := write(t, filepath.Join(dir, filepath.Base(filepath.Dir(dir))), contents)
		checkAll(t, mappedGuest(t, path, dir))
	})
}
