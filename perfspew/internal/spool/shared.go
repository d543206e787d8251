package spool

import "sync"

// Shared runs an output for as long as it has users. A process has one of each
// output, because tools find the files by its id.
type Shared struct {
	mu    sync.Mutex
	users int
	out   Output
}

// Output is a running output.
type Output interface {
	// Flush returns once all code that is loaded so far is in the files.
	Flush()
	// Stop flushes the output and ends it.
	Stop()
}

// Join calls open with the running output, or nil if there is none, and uses the
// one that it returns. Calls of open never overlap. leave flushes the output, and
// stops it if no other user remains.
func (s *Shared) Join(open func(running Output) (Output, error)) (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	out, err := open(s.out)
	if err != nil {
		return nil, err
	}
	s.out = out
	s.users++
	return sync.OnceFunc(s.leave), nil
}

func (s *Shared) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users--; s.users > 0 {
		s.out.Flush()
		return
	}
	s.out.Stop()
	s.out = nil
}
