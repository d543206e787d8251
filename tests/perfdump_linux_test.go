//go:build amd64 || arm64

package tests

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// This file reads profiling output as its tools do, sharing nothing with the
// writers, and fails a test for whatever one of those tools would trip over.

// dumpedCode is a load record with the line table before it.
type dumpedCode struct {
	name        string
	addr, stamp uint64
	index       uint64
	code        []byte
	rows        []dumpedRow
}

type dumpedRow struct {
	offset uint64
	file   string
	line   int
	listingLine
}

type listingLine struct {
	codeOffset, wasmOffset uint64
	text, source           string
}

// rowAt returns the row that covers an offset in the code.
func (c *dumpedCode) rowAt(offset uint64) dumpedRow {
	return c.rows[slices.IndexFunc(c.rows, func(r dumpedRow) bool { return r.offset > offset })-1]
}

func (c *dumpedCode) isStub() bool { return strings.HasPrefix(c.name, "Trampoline: ") }

type jitDump struct {
	pid   int
	codes []*dumpedCode
	files map[string][]string // the lines of the listings
}

func (d *jitDump) named(t *testing.T, name string) *dumpedCode {
	t.Helper()
	i := slices.IndexFunc(d.codes, func(c *dumpedCode) bool { return c.name == name })
	if i < 0 {
		t.Fatalf("the dump has no %q", name)
	}
	return d.codes[i]
}

// funcs returns the loads that are not of stubs.
func (d *jitDump) funcs() []*dumpedCode {
	return slices.DeleteFunc(slices.Clone(d.codes), (*dumpedCode).isStub)
}

// dumpFields is the unread part of a record.
type dumpFields []byte

func (f *dumpFields) take(n int) []byte {
	b := (*f)[:n:len(*f)]
	*f = (*f)[n:]
	return b
}

func (f *dumpFields) u32() uint32 { return binary.NativeEndian.Uint32(f.take(4)) }
func (f *dumpFields) u64() uint64 { return binary.NativeEndian.Uint64(f.take(8)) }

func (f *dumpFields) text() string {
	b := f.take(bytes.IndexByte(*f, 0) + 1)
	return string(b[:len(b)-1])
}

// readPrivate reads a file that nobody but its owner may use.
func readPrivate(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Lstat(path); err != nil || info.Mode() != 0o600 {
		t.Fatalf("%s is not a regular file of mode 0600: %v, %v", path, info, err)
	}
	return data
}

func dumpPath(t *testing.T, dir string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "jit-*.dump"))
	if len(paths) != 1 {
		t.Fatalf("want one dump in %s, got %q", dir, paths)
	}
	return paths[0]
}

// readDump reads the one dump in a folder, and the listings that it names.
func readDump(t *testing.T, dir string) *jitDump {
	t.Helper()
	d, rest := readRecords(t, dir)
	if rest > 0 {
		t.Fatalf("the dump ends with %d bytes of no use", rest)
	}
	for _, c := range d.codes {
		if c.rows != nil && strings.HasPrefix(filepath.Base(c.rows[0].file), fmt.Sprintf("jit-%d-", d.pid)) {
			d.resolveRows(t, c)
		}
		c.checkRows(t)
	}
	return d
}

// readRecords reads the complete loads of a dump, and counts the bytes after them.
func readRecords(t *testing.T, dir string) (d *jitDump, rest int) {
	t.Helper()
	path := dumpPath(t, dir)
	file := dumpFields(readPrivate(t, path))
	machine := map[string]uint32{"amd64": 62, "arm64": 183}[runtime.GOARCH]
	if got := [...]uint32{file.u32(), file.u32(), file.u32(), file.u32(), file.u32()}; got != [...]uint32{0x4a695444, 1, 40, machine, 0} {
		t.Fatalf("the header begins %#x", got)
	}
	d = &jitDump{pid: int(file.u32()), files: map[string][]string{}}
	stamp := file.u64()
	if flags := file.u64(); flags != 0 || filepath.Base(path) != fmt.Sprintf("jit-%d.dump", d.pid) {
		t.Fatalf("%s has the flags %#x and the pid %d", path, flags, d.pid)
	}
	indexes := map[uint64]bool{}
	c := new(dumpedCode)
	for rest = len(file); len(file) >= 16 && int(binary.NativeEndian.Uint32(file[4:])) <= len(file); {
		kind, size := file.u32(), file.u32()
		record := dumpFields(file.take(int(size) - 8))
		if c.stamp = record.u64(); c.stamp < stamp {
			t.Fatalf("the stamp %d follows %d", c.stamp, stamp)
		}
		stamp = c.stamp
		switch {
		case kind == 2 && c.rows == nil:
			c.readLines(t, record)
		case kind == 0:
			c.readLoad(t, record, d.pid)
			if indexes[c.index] {
				t.Fatalf("%s repeats the index %d", c.name, c.index)
			}
			indexes[c.index] = true
			d.codes, c, rest = append(d.codes, c), new(dumpedCode), len(file)
		default:
			t.Fatalf("unexpected record of kind %d", kind)
		}
	}
	return d, rest
}

func (c *dumpedCode) readLines(t *testing.T, record dumpFields) {
	c.addr = record.u64()
	for range record.u64() {
		addr, line, _, file := record.u64(), record.u32(), record.u32(), record.text()
		c.rows = append(c.rows, dumpedRow{offset: addr - c.addr, line: int(line), file: file})
	}
	if len(c.rows) < 2 || len(record) > 0 {
		t.Fatalf("a line table has %d rows and %d spare bytes", len(c.rows), len(record))
	}
}

func (c *dumpedCode) readLoad(t *testing.T, record dumpFields, pid int) {
	gotPID, _, addr, again, size := record.u32(), record.u32(), record.u64(), record.u64(), record.u64()
	c.index, c.name = record.u64(), record.text()
	c.code = record
	if int(gotPID) != pid || addr != again || size == 0 || size != uint64(len(c.code)) || c.rows != nil && c.addr != addr {
		t.Fatalf("%s: pid %d, addresses %#x and %#x, lines for %#x, size %d with %d bytes", c.name, gotPID, addr, again, c.addr, size, len(c.code))
	}
	c.addr = addr
}

var (
	listingLinePattern = regexp.MustCompile(`^\+(0x[0-9a-f]+) +(\S.*?) +@(0x[0-9a-f]+)(?: (.+:\d+))?$`)
	listingHeadPattern = regexp.MustCompile(`^;; \S.* @0x[0-9a-f]+(?: .+:\d+)?$`)
)

func (d *jitDump) listing(t *testing.T, path string) []string {
	if d.files[path] == nil {
		d.files[path] = strings.Split(strings.TrimSuffix(string(readPrivate(t, path)), "\n"), "\n")
		for _, line := range d.files[path] {
			if !listingLinePattern.MatchString(line) && !listingHeadPattern.MatchString(line) {
				t.Fatalf("%s has the line %q", path, line)
			}
		}
	}
	return d.files[path]
}

// checkRows requires the rows, if any, to cover the code in order.
func (c *dumpedCode) checkRows(t *testing.T) {
	for i, r := range c.rows {
		if i == 0 && r.offset != 0 || i > 0 && r.offset <= c.rows[i-1].offset || i == len(c.rows)-1 && r.offset != uint64(len(c.code)) || !filepath.IsAbs(r.file) {
			t.Fatalf("%s: row %d of %d is at %#x of %#x, in %q", c.name, i, len(c.rows), r.offset, len(c.code), r.file)
		}
	}
}

// resolveRows checks that the rows point at the lines of a listing that describe their code.
func (d *jitDump) resolveRows(t *testing.T, c *dumpedCode) {
	for i := range c.rows {
		r := &c.rows[i]
		lines := d.listing(t, r.file)
		if r.line < 2 || r.line > len(lines) {
			t.Fatalf("%s: a row names line %d of %d", c.name, r.line, len(lines))
		}
		m := listingLinePattern.FindStringSubmatch(lines[r.line-1])
		if m == nil {
			t.Fatalf("%s: a row points at %q", c.name, lines[r.line-1])
		}
		r.codeOffset, _ = strconv.ParseUint(m[1], 0, 64)
		r.wasmOffset, _ = strconv.ParseUint(m[3], 0, 64)
		r.text, r.source = m[2], m[4]
		if r.offset != r.codeOffset && i < len(c.rows)-1 {
			t.Fatalf("%s: row %d of %d is at %#x of %#x, and points at %q", c.name, i, len(c.rows), r.offset, len(c.code), m[0])
		}
		if i == 0 && !strings.HasPrefix(lines[r.line-2], ";; "+c.name+" ") {
			t.Fatalf("%s: its lines follow %q", c.name, lines[r.line-2])
		}
	}
}

type mappedCode struct {
	addr, size uint64
	name       string
}

// readPerfMap returns the entries of a map by address.
func readPerfMap(t *testing.T, pid int) []mappedCode {
	t.Helper()
	var entries []mappedCode
	for line := range strings.Lines(string(readPrivate(t, perfMapPath(pid)))) {
		var e mappedCode
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		if _, err := fmt.Sscanf(line, "%x %x", &e.addr, &e.size); err != nil || len(fields) != 3 || e.size == 0 {
			t.Fatalf("the map has the line %q", line)
		}
		e.name = fields[2]
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b mappedCode) int { return cmp.Compare(a.addr, b.addr) })
	for i := 1; i < len(entries); i++ {
		if before := entries[i-1]; before.addr+before.size > entries[i].addr {
			t.Fatalf("%+v overlaps %+v in the map", before, entries[i])
		}
	}
	return entries
}

// checkPerfMap requires the map to hold the same code as the dump.
func (d *jitDump) checkPerfMap(t *testing.T) {
	t.Helper()
	var want []mappedCode
	for _, c := range d.codes {
		want = append(want, mappedCode{c.addr, uint64(len(c.code)), c.name})
	}
	slices.SortFunc(want, func(a, b mappedCode) int { return cmp.Compare(a.addr, b.addr) })
	if got := readPerfMap(t, d.pid); !slices.Equal(got, want) {
		t.Errorf("the map's %d entries differ from the dump's %d", len(got), len(want))
	}
}
