//go:build !unix

package main

import (
	"net"
	"net/netip"

	"github.com/wasmjit/wasmjit/wasi"
)

func listen(address netip.AddrPort) (_ wasi.Listener, port int, err error) {
	l, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return wasi.Listener{}, 0, err
	}
	return wasi.NewListener(l), l.Addr().(*net.TCPAddr).Port, nil
}
