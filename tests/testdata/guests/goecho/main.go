// Command goecho takes a listener's descriptor and a number of clients, and sends each its own input.
package main

import (
	"io"
	"log"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
)

func main() {
	fd, _ := strconv.Atoi(os.Args[1])
	clients, _ := strconv.Atoi(os.Args[2])
	check(syscall.SetNonblock(fd, true))
	file := os.NewFile(uintptr(fd), "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	check(err)
	var group sync.WaitGroup
	for range clients {
		conn, err := listener.Accept()
		check(err)
		group.Go(func() {
			_, err := io.Copy(conn, conn)
			check(err)
			check(conn.Close())
		})
	}
	group.Wait()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
