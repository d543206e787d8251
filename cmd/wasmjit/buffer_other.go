//go:build !linux

package main

func newBuffer(size int) []byte { return make([]byte, size) }
