package wasi

import (
	"context"
	"io"
	"sync"
	"time"
)

// A Listener is a listening socket for a guest. [NewListener] makes one.
type Listener struct {
	accept func() (io.ReadWriteCloser, error)
	close  func() error
}

// NewListener adapts a [net.Listener] of any kind, TLS included:
//
//	wasi.Config{Listeners: []wasi.Listener{wasi.NewListener(l)}}
//
// It is generic so that this package need not import net, which by default links
// a program with the C library. Close must end a pending Accept, Read or Write.
func NewListener[Conn io.ReadWriteCloser](l interface {
	Accept() (Conn, error)
	Close() error
}) Listener {
	return Listener{func() (io.ReadWriteCloser, error) { return l.Accept() }, l.Close}
}

// linger is how long a closed connection goes on sending what the guest wrote.
const linger = 5 * time.Second

// An acceptor is an open Listener. It accepts only when the guest asks or polls,
// and so holds at most one connection that the guest has not taken.
type acceptor struct {
	task
	Listener
	conn io.ReadWriteCloser
	err  error
}

func socketDescriptor(s stream) *descriptor {
	return &descriptor{stream: s, filetype: typeStreamSocket, rights: streamRights | socketRights}
}

func (a *acceptor) poll(direction) readiness {
	switch {
	case a.running():
		return notReady
	case a.conn != nil || a.err != nil:
		return ready
	}
	a.start(func() {
		if a.conn, a.err = a.accept(); a.err != nil {
			a.conn = nil
		}
	})
	return notReady
}

func (*acceptor) transfer(context.Context, direction, [][]byte, bool) (int, errno) {
	return 0, errNotConnected
}

func (a *acceptor) take(ctx context.Context, mayBlock bool) (io.ReadWriteCloser, errno) {
	if a.poll(reading) == notReady {
		if e := a.wait(ctx, mayBlock); e != success {
			return nil, e
		}
	}
	conn, err := a.conn, a.err
	a.conn, a.err = nil, nil
	return conn, errnoOf(err)
}

func (a *acceptor) release() error {
	a.start(func() {
		if a.conn != nil {
			a.conn.Close()
		}
	})
	return a.close()
}

// connections bounds the accepted sockets, which stay the host's burden for a
// while after the guest has closed them.
type connections struct {
	places  chan struct{} // holds a token for each
	closing sync.WaitGroup
}

func (all *connections) takePlace(ctx context.Context, mayBlock bool) errno {
	if !mayBlock && len(all.places) == cap(all.places) {
		return errAgain
	}
	select {
	case all.places <- struct{}{}:
		return success
	case <-ctx.Done():
		return errCanceled
	}
}

func (all *connections) givePlace() { <-all.places }

// A connection is an accepted socket.
type connection struct {
	conn      io.ReadWriteCloser
	in        reader
	out       sender
	shut      [2]bool // by direction
	abandoned bool    // the last write was cancelled, and so is owed nothing
	among     *connections
}

func (c *connection) poll(dir direction) readiness {
	switch {
	case c.shut[dir]:
		return hungUp
	case dir == reading:
		return c.in.poll(dir)
	}
	return c.out.poll(dir)
}

func (c *connection) transfer(ctx context.Context, dir direction, buffers [][]byte, mayBlock bool) (int, errno) {
	switch {
	case dir == reading && c.shut[dir]:
		return 0, success
	case dir == reading:
		return c.in.transfer(ctx, dir, buffers, mayBlock)
	case c.shut[dir]:
		return 0, errPipe
	}
	n, e := c.out.transfer(ctx, dir, buffers, mayBlock)
	c.abandoned = e == errCanceled
	return n, e
}

// release closes the connection once its last write has ended or has had its time.
// The guest does not wait, since even Close can block, as that of TLS does.
func (c *connection) release() error {
	c.among.closing.Go(func() {
		if c.out.running() && !c.abandoned {
			sleep(context.Background(), linger, c.out.done)
		}
		c.conn.Close()
		c.among.givePlace()
	})
	return nil
}

// socket decodes the number of a socket that allows needed.
func (c *call) socket(needed rights) *descriptor {
	d := c.descriptor(0)
	if d != nil && d.filetype != typeStreamSocket {
		c.fail(errNotSocket)
	}
	if c.err == success && d.rights&needed != needed {
		c.fail(errNotCapable)
	}
	return d
}

// connection is socket, for one that is connected.
func (c *call) connection(needed rights) (*descriptor, *connection) {
	d := c.socket(needed)
	if c.err != success {
		return nil, nil
	}
	conn, ok := d.stream.(*connection)
	if !ok {
		c.fail(errNotConnected)
	}
	return d, conn
}

func sockAccept(c *call) errno {
	d, flags, out := c.socket(rightAccept), fdFlags(c.bits(uint32(flagNonblock))), c.pointer(4)
	if c.err != success {
		return c.err
	}
	a, listens := d.stream.(*acceptor)
	switch {
	case !listens:
		return errInvalid
	case c.files.full():
		return errManyFiles
	}
	if e := c.connections.takePlace(c.ctx, d.mayBlock()); e != success {
		return e
	}
	conn, e := a.take(c.ctx, d.mayBlock())
	if e != success {
		c.connections.givePlace()
		return e
	}
	accepted := socketDescriptor(&connection{
		conn: conn, in: newReader(conn, c.wake), out: sender{task: task{wake: c.wake}, sink: conn}, among: &c.connections,
	})
	accepted.flags = flags
	le.PutUint32(out, c.files.add(accepted))
	return success
}

func sockRecv(c *call) errno {
	const peek, waitAll = 1, 2
	d, conn := c.connection(rightRead)
	buffers, flags, count, outFlags := c.vectors(), c.bits(peek|waitAll), c.pointer(4), c.pointer(2)
	if c.err != success {
		return c.err
	}
	total, e := 0, success
	for len(buffers) > 0 && !conn.shut[reading] {
		if flags&peek != 0 {
			total, e = conn.in.peek(c.ctx, buffers, d.mayBlock())
			break
		}
		var n int
		n, e = conn.transfer(c.ctx, reading, buffers, d.mayBlock())
		if total += n; n == 0 || flags&waitAll == 0 {
			break
		}
		buffers = advance(buffers, n)
	}
	total, e = partial(total, e)
	le.PutUint32(count, uint32(total))
	le.PutUint16(outFlags, 0)
	return e
}

func sockSend(c *call) errno {
	d, _ := c.connection(rightWrite)
	buffers, _, out := c.vectors(), c.bits(0), c.pointer(4)
	return c.transfer(d, writing, buffers, out)
}

func sockShutdown(c *call) errno {
	const shutRead, shutWrite = 1, 2
	_, conn := c.connection(rightShutdown)
	how := c.bits(shutRead | shutWrite)
	if how == 0 {
		c.fail(errInvalid)
	}
	if c.err != success {
		return c.err
	}
	if how&shutWrite != 0 && !conn.shut[writing] {
		half, ok := conn.conn.(interface{ CloseWrite() error })
		if !ok {
			return errUnsupported
		}
		conn.shut[writing] = true
		conn.out.start(func() { half.CloseWrite() })
	}
	conn.shut[reading] = conn.shut[reading] || how&shutRead != 0
	return success
}
