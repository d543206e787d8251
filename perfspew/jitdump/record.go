package jitdump

import (
	"encoding/binary"
	"os"
	"runtime"
)

// The format is that of tools/perf/Documentation/jitdump-specification.txt in
// Linux. Records are not padded, because perf takes the code from the end of its
// record. There is no closing record, at which samply would forget all names.
const (
	magic      = 0x4a695444
	version    = 1
	headerSize = 40

	loadRecord  = 0
	linesRecord = 2

	elfAMD64 = 62
	elfARM64 = 183
)

func append32(b []byte, values ...uint32) []byte {
	for _, v := range values {
		b = binary.NativeEndian.AppendUint32(b, v)
	}
	return b
}

func append64(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.NativeEndian.AppendUint64(b, v)
	}
	return b
}

func appendString(b []byte, s string) []byte { return append(append(b, s...), 0) }

func appendHeader(b []byte, stamp int64) []byte {
	machine := uint32(elfAMD64)
	if runtime.GOARCH == "arm64" {
		machine = elfARM64
	}
	b = append32(b, magic, version, headerSize, machine, 0, uint32(os.Getpid()))
	return append64(b, uint64(stamp), 0)
}

// appendRecord adds a record whose fields body appends.
func appendRecord(b []byte, kind uint32, stamp int64, body func([]byte) []byte) []byte {
	start := len(b)
	b = body(append64(append32(b, kind, 0), uint64(stamp)))
	binary.NativeEndian.PutUint32(b[start+4:], uint32(len(b)-start))
	return b
}

// appendLines adds the line table of the load record that follows it. Every row
// spells out its file, as few tools know the shorthand for a repeat.
func appendLines(b []byte, stamp int64, e *entry) []byte {
	return appendRecord(b, linesRecord, stamp, func(b []byte) []byte {
		addr := uint64(e.Addr())
		b = append64(b, addr, uint64(len(e.rows)))
		for _, r := range e.rows {
			b = appendString(append32(append64(b, addr+uint64(r.offset)), r.Line, r.Column), r.File)
		}
		return b
	})
}

func appendLoad(b []byte, stamp int64, e *entry, index uint64) []byte {
	return appendRecord(b, loadRecord, stamp, func(b []byte) []byte {
		pid, addr := uint32(os.Getpid()), uint64(e.Addr())
		b = append64(append32(b, pid, pid), addr, addr, uint64(len(e.Bytes)), index)
		return append(appendString(b, e.symbol), e.Bytes...)
	})
}
