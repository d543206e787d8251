// Assemble joins the text files that it is given into one module, validates it
// and writes its binary form.
//
//	assemble OUT.wasm FILE.wat...
package main

import (
	"context"
	"log"
	"os"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm/text"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: assemble OUT.wasm FILE.wat...")
	}
	if err := assemble(os.Args[1], os.Args[2:]); err != nil {
		log.Fatalf("%s: %v", os.Args[1], err)
	}
}

func assemble(out string, files []string) error {
	var src []byte
	for _, file := range files {
		part, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		src = append(append(src, part...), '\n')
	}
	binary, err := text.Parse(src)
	if err != nil {
		return err
	}
	if err := wasmjit.Validate(context.Background(), binary); err != nil {
		return err
	}
	return os.WriteFile(out, binary, 0o666)
}
