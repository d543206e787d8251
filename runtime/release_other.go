//go:build !amd64 || race

package runtime

import "sync/atomic"

// storeRelease makes earlier writes visible to whoever then reads v.
func storeRelease(p *uintptr, v uintptr) { atomic.StoreUintptr(p, v) }
