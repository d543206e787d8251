package wasi

import (
	"io/fs"
	"os"
)

func (*filestat) addHostFields(fs.FileInfo, *os.File) {}
