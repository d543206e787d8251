package wasi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
)

func (g *guest) expectCancel(name string, args ...any) {
	g.Helper()
	ctx, cancel := context.WithTimeout(g.Context(), 20*time.Millisecond)
	defer cancel()
	g.ctx = ctx
	e, err := g.try(name, args...)
	g.ctx = g.Context()
	if !errors.Is(err, context.DeadlineExceeded) {
		g.Fatalf("%s gives errno %d and error %v", name, e, err)
	}
}

type subscription struct {
	kind    byte
	subject uint32 // a clock or a descriptor
	timeout uint64
	flags   uint16
}

// subscribe returns the arguments of poll_oneoff. A subscription's userdata is its index.
func (g *guest) subscribe(list ...subscription) []any {
	const address = 16 << 10
	for i, s := range list {
		record := g.memory[address+i*subscriptionSize:]
		le.PutUint64(record, uint64(i))
		record[8] = s.kind
		le.PutUint32(record[16:], s.subject)
		le.PutUint64(record[24:], s.timeout)
		le.PutUint16(record[40:], s.flags)
	}
	return []any{address, scratch, len(list), result}
}

func (g *guest) poll(list ...subscription) string {
	g.Helper()
	g.expect(success, "poll_oneoff", g.subscribe(list...)...)
	var events []string
	for i := range le.Uint32(g.memory[result:]) {
		e := g.memory[scratch+i*eventSize:]
		index := le.Uint64(e)
		same(g, e[10], list[index].kind)
		events = append(events, fmt.Sprintf("%d: errno %d, %d bytes, flags %d", index, le.Uint16(e[8:]), le.Uint64(e[16:]), e[24]))
	}
	return strings.Join(events, "; ")
}

var (
	never = subscription{eventClock, uint32(clockMonotonic), math.MaxUint64, 0}
	soon  = subscription{eventClock, uint32(clockMonotonic), 2e6, 0}
	input = subscription{kind: eventRead}
)

func TestPoll(t *testing.T) {
	g, _ := guestIn(t, "file")
	start := time.Now()
	same(t, g.poll(never, soon), "1: errno 0, 0 bytes, flags 0")
	same(t, time.Since(start) >= time.Duration(soon.timeout), true)
	past := subscription{eventClock, uint32(clockRealtime), uint64(start.UnixNano()), clockAbsolute}
	same(t, g.poll(past, never), "0: errno 0, 0 bytes, flags 0")
	file := subscription{kind: eventRead, subject: uint32(g.open(firstMount, "file", 0, rightRead))}
	same(t, g.poll(never, file, subscription{kind: eventWrite, subject: 99}, subscription{subject: 99}),
		"1: errno 0, 4 bytes, flags 0; 2: errno 8, 0 bytes, flags 0; 3: errno 28, 0 bytes, flags 0")
	g.expect(errInvalid, "poll_oneoff", g.subscribe()...)
	g.expect(errInvalid, "poll_oneoff", g.subscribe(never, subscription{kind: 3})...)
	g.expectCancel("poll_oneoff", g.subscribe(never)...)
}
