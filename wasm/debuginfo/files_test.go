package debuginfo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmjit/wasmjit/internal/testenv"
)

const marker = "a secret outside the allowed folders"

// fileFor returns what becomes of a path that a guest names.
func fileFor(t *testing.T, path string, dirs ...string) (*Info, string) {
	t.Helper()
	m := parseFile(t, path, "\n(func)")
	in := New(m, Options{Dirs: dirs})
	f := in.Frames(0, m.Funcs[0].Start)[0]
	if f.Line != 2 {
		t.Errorf("%q: the line is %d", path, f.Line)
	}
	return in, f.File
}

func checkHidden(t *testing.T, path, name string, dirs ...string) {
	t.Helper()
	in, file := fileFor(t, path, dirs...)
	if parts := strings.Split(file, "/"); len(parts) != 5 || !strings.HasPrefix(file, "/dev/null/") || parts[4] != name {
		t.Errorf("%q became %q, want /dev/null/HASH/%s", path, file, name)
	}
	if _, err := os.Stat(file); err == nil {
		t.Errorf("%q exists", file)
	}
	for _, p := range []string{file, path} {
		if text, ok := in.Source(p); ok || text != nil {
			t.Errorf("%q can be read: %.50q", p, text)
		}
	}
}

func checkAllowed(t *testing.T, path, want string, dirs ...string) {
	t.Helper()
	in, file := fileFor(t, path, dirs...)
	if text, _ := in.Source(file); file != want || string(text) != "allowed" {
		t.Errorf("%q became %q with text %q, want %q", path, file, text, want)
	}
}

// sandbox returns a folder that holds src/a.c and lies beside secret.c.
func sandbox(t *testing.T) (dir, source, secret string) {
	top := must(filepath.EvalSymlinks(t.TempDir()))(t)
	dir = filepath.Join(top, "allowed")
	return dir, write(t, filepath.Join(dir, "src", "a.c"), "allowed"), write(t, filepath.Join(top, "secret.c"), marker)
}

func TestAllowedPaths(t *testing.T) {
	dir, source, _ := sandbox(t)
	for _, path := range []string{source, "src/a.c", "./src//a.c", dir + "/build/../src/a.c", "../allowed/src/a.c"} {
		checkAllowed(t, path, source, t.TempDir(), dir)
	}
	t.Chdir(dir)
	checkAllowed(t, "a.c", source, "src")
	checkHidden(t, "src/a.c", "a.c")
	checkHidden(t, source, "a.c")
	checkHidden(t, source, "a.c", "")
}

func TestHiddenPaths(t *testing.T) {
	dir, source, secret := sandbox(t)
	huge := write(t, filepath.Join(dir, "huge.c"), "")
	if err := os.Truncate(huge, maxFileSize+1); err != nil {
		t.Fatal(err)
	}
	for path, name := range map[string]string{
		secret:                                  "secret.c",
		"../secret.c":                           "secret.c",
		dir + "/src/../../secret.c":             "secret.c",
		write(t, dir+"2/secret.c", marker):      "secret.c",
		"https://example.invalid/a.c?b#c":       "a.c_b_c",
		"http://example.invalid/../../src/a.c":  "a.c",
		"file://" + source:                      "a.c",
		"git:example.invalid/repository:a.c:id": "repository_a.c_id",
		`\\example.invalid\share\a.c`:           "a.c",
		"src/a.c\x00\n\x1b $(x)":                "a.c______x_",
		"src":                                   "src",
		"src/missing.c":                         "missing.c",
		"src/..":                                "_",
		"/":                                     "_",
		huge:                                    "huge.c",
	} {
		checkHidden(t, path, name, dir)
	}
	if unopenable("a/mod.rs") == unopenable("b/mod.rs") {
		t.Error("files of one name are confused")
	}
}

func TestCompiledGuestsAreConfined(t *testing.T) {
	for _, language := range testenv.HotLanguages {
		g := testenv.Hot(t, language)
		in := New(load(t, g.Module), Options{Dirs: []string{t.TempDir()}})
		if _, ok := in.Source(g.Source); ok || checkAll(t, in) == 0 {
			t.Errorf("%s: the source can be read, or has no lines", language)
		}
	}
}

func TestLoneCRIsNoLineEndInGo(t *testing.T) {
	if got := cleanLineEnds("a.go", []byte("a\rb\r\nc")); string(got) != "a b\nc" {
		t.Errorf("got %q", got)
	}
}
