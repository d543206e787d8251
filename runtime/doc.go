// Package runtime runs generated code inside a Go process. It owns the code
// arena and the index from address to code, guest stacks, the signal handler,
// and stores with their instances, memories, tables and globals. Import it as rt.
//
// These hold throughout:
//
//   - While the PC is in the arena, SP is in a guest stack, the frame pointer
//     heads a valid chain, and nothing lives below SP. The signal handler acts
//     only then: a fault becomes a trap, and Go's preemption signal becomes a
//     call of Go, where the goroutine yields and the context is checked.
//   - A host call is a nested call on the goroutine's stack, and a call back into
//     the store continues on the same guest stack.
//   - Go never follows a pointer from a guest stack into a goroutine's, which may
//     have moved. While a profiler is on, guests link to a copy of Go's frames.
//   - Generated code holds plain addresses of Go objects. The Store keeps all of
//     those alive, and is freed as a whole: when it is closed, or by its Lease
//     once it is unreachable.
//   - No page of the arena is ever both writable and executable.
//
// Unless its comment says otherwise, a method of a Store or of anything that it
// owns must be called within Store.Use.
//
// The API of this package may change.
package runtime
