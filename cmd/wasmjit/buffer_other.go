//go:build !linux

package main

func newBuffer(size, _ int) []byte { return make([]byte, size) }
