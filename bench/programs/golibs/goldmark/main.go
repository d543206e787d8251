// Renders a generated Markdown document with goldmark: interfaces, small objects and byte scanning. Argument: rounds.
package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"strconv"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

const section = `## Part %[1]d: *what* the **%[2]x** case does

A paragraph with a [link](https://example.com/%[2]d "title"), some ~~old~~ text, an &amp; entity,
a [reference][r%[1]d] and <b>inline HTML</b>. It goes on for a while, as prose does, before it _ends_.

> Quoted, with a list:
> 1. first of %[2]d
> 2. second
>    - [x] nested and done

| Name | Count |
|:--|--:|
| row %[1]d | %[2]d |

    if x < %[2]d { return }

[r%[1]d]: /target/%[1]d

`

func main() {
	rounds, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal(err)
	}
	markdown, sum := goldmark.New(goldmark.WithExtensions(extension.GFM)), crc32.NewIEEE()
	for round := range rounds {
		var source, page bytes.Buffer
		for i := range 200 {
			fmt.Fprintf(&source, section, i, i*7919+round)
		}
		if err := markdown.Convert(source.Bytes(), &page); err != nil {
			log.Fatal(err)
		}
		sum.Write(page.Bytes())
	}
	fmt.Println(sum.Sum32())
}
