//go:build race || !amd64

package runtime

import "sync/atomic"

func storeRelease(p *uintptr, v uintptr) { atomic.StoreUintptr(p, v) }
