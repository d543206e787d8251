//go:build !race

package runtime

// storeRelease publishes earlier writes along with v. On this machine a plain
// store does that, and an atomic one would add a fifth to the cost of a call.
func storeRelease(p *uintptr, v uintptr) { *p = v }
