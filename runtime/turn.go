package runtime

import (
	"context"
	"time"
)

// turnGrace is how long a guest goes on making code after its context has ended.
// Without it, calls with short deadlines would each give up on the same function.
const turnGrace = 10 * time.Millisecond

// Turn lets one guest at a time make the code that a module lacks.
type Turn chan struct{}

// NewTurn returns a Turn that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn, unless ctx ends first. The work must then ask interrupt
// now and then, and give up if that returns an error.
func (t Turn) Take(ctx context.Context) (interrupt func() error, err error) {
	select {
	case t <- struct{}{}: // a free turn is taken whatever ctx says, and not by lot
	default:
		select {
		case t <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	var ended time.Time
	return func() error {
		switch err := ctx.Err(); {
		case err == nil:
		case ended.IsZero():
			ended = time.Now()
		case time.Since(ended) >= turnGrace:
			return err
		}
		return nil
	}, nil
}

// Give ends the turn.
func (t Turn) Give() { <-t }
