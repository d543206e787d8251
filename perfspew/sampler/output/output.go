// Package output writes a profile in the format that a file's name asks for:
//
//	.json, .json.gz   the Firefox Profiler's
//	.pprof, .pb.gz    pprof's
//	-                 a table on standard error
package output

import (
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/wasmjit/wasmjit/perfspew/internal/spool"
	"github.com/wasmjit/wasmjit/perfspew/sampler"
	"github.com/wasmjit/wasmjit/perfspew/sampler/firefox"
	"github.com/wasmjit/wasmjit/perfspew/sampler/pprof"
	"github.com/wasmjit/wasmjit/perfspew/sampler/table"
)

type format func(io.Writer, *sampler.Profile) error

const terminal = "-"

var formats = [...]struct {
	suffix string
	write  format
}{
	{".json", firefox.Write},
	{".json.gz", writeCompressedFirefox},
	{".pprof", pprof.Write},
	{".pb.gz", pprof.Write},
}

func writeCompressedFirefox(w io.Writer, p *sampler.Profile) error {
	compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	return cmp.Or(firefox.Write(compressed, p), compressed.Close())
}

func formatOf(name string) (format, error) {
	if name == terminal {
		return table.Write, nil
	}
	for _, f := range formats {
		if strings.HasSuffix(name, f.suffix) {
			return f.write, nil
		}
	}
	return nil, errors.New(`want a name that ends in .json, .json.gz, .pprof or .pb.gz, or "-"`)
}

// CheckName reports whether a name asks for a format.
func CheckName(name string) error {
	_, err := formatOf(name)
	return err
}

// File is where one profile will go.
type File struct {
	write format
	name  string
}

// Prepare checks that a profile can be written under a name, so that a bad one shows
// before there is a profile to lose. It refuses a link, or anything else but a regular file.
func Prepare(name string) (*File, error) {
	write, err := formatOf(name)
	if err != nil {
		return nil, err
	}
	f := &File{write, name}
	if name == terminal {
		return f, nil
	}
	if err := spool.CheckReplaceable(name); err != nil {
		return nil, err
	}
	draft, err := f.draft()
	if err != nil {
		return nil, err
	}
	return f, cmp.Or(draft.Close(), os.Remove(draft.Name()))
}

func (f *File) draft() (*os.File, error) {
	draft, err := os.CreateTemp(filepath.Dir(f.name), ".wasmjit-profile-")
	return draft, f.named(err)
}

// named keeps the draft's name out of an error.
func (f *File) named(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = f.name
	}
	return err
}

// Write stores p in a file that only its owner can read. An earlier file of that
// name stays until p is whole.
func (f *File) Write(p *sampler.Profile) error {
	if f.name == terminal {
		return f.write(os.Stderr, p)
	}
	draft, err := f.draft()
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(f.write(draft, p), draft.Close()); err != nil {
		return f.named(err)
	}
	return os.Rename(draft.Name(), f.name)
}
