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
	"os"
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
	file  *os.File // nil for the table
}

// Create makes an empty file that only its owner can read, so that a bad name
// shows before there is a profile to lose. It replaces a regular file, and
// refuses a link or anything else.
func Create(name string) (*File, error) {
	write, err := formatOf(name)
	f := &File{write: write}
	if err == nil && name != terminal {
		f.file, err = spool.Create(name)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Finish writes p and closes the file. If that fails it removes the file, since
// no tool reads part of one.
func (f *File) Finish(p *sampler.Profile) error {
	if f.file == nil {
		return f.write(os.Stderr, p)
	}
	err := cmp.Or(f.write(f.file, p), f.file.Close())
	if err != nil {
		_ = os.Remove(f.file.Name()) // the first error is the one to report
	}
	return err
}
