package jitdump

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEachSystemShowsItsFiles(t *testing.T) {
	for goos, wantMapped := range map[string]bool{"linux": true, "darwin": false} {
		d, err := openDump(t.TempDir(), systemFor(goos))
		if err != nil {
			t.Fatal(err)
		}
		maps, err := os.ReadFile("/proc/self/maps")
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range []*os.File{d.records, d.markers} {
			if mapped := strings.Contains(string(maps), file.Name()); mapped != wantMapped || !filepath.IsAbs(file.Name()) {
				t.Errorf("%s: %s is mapped: %t", goos, file.Name(), mapped)
			}
		}
		if info, err := d.records.Stat(); err != nil || info.Size() != headerSize {
			t.Errorf("%s: the dump is %v, %v", goos, info, err)
		}

		long := filepath.Join(t.TempDir(), strings.Repeat("d", 240))
		if _, err := openDump(long, systemFor(goos)); (err != nil) != (goos == "darwin") {
			t.Errorf("%s: a long path gives %v", goos, err)
		}
	}
}
