// Package bench compares wasmjit with other engines. It is a module of its own,
// so that they stay out of wasmjit's dependencies.
package bench
