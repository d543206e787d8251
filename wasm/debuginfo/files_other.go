//go:build !unix

package debuginfo

const openWithoutWaiting = 0
