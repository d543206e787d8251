//go:build !linux

package wasi

import "crypto/rand"

func readRandom(out []byte) (int, error) { return rand.Read(out) }
