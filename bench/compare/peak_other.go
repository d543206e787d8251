//go:build !linux

package main

import "os"

// Resident sets are measured only on Linux.
func peakMiB(*os.ProcessState) float64 { return 0 }
