// Runs a script in the Starlark interpreter. Argument: rounds.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const script = `
def distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a.elems()):
        next = [i + 1]
        for j, y in enumerate(b.elems()):
            next.append(min(row[j + 1] + 1, next[j] + 1, row[j] + (0 if x == y else 1)))
        row = next
    return row[-1]

def work(round):
    targets = {"//lib/%x:t%d" % (i * 7919 % 1009, i + round): [i // 2, i // 3] for i in range(1000)}
    names = sorted(targets, key = lambda name: name.split(":")[1])
    total = 0
    for i in range(40):
        total += distance(names[i], names[-i]) * targets[names[i]][1]
    return total + hash(",".join([name.upper() for name in names if "a" in name]))

result = hash(str([work(round) for round in range(rounds)]))
`

func main() {
	rounds, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal(err)
	}
	given := starlark.StringDict{"rounds": starlark.MakeInt(rounds)}
	globals, err := starlark.ExecFileOptions(&syntax.FileOptions{}, &starlark.Thread{}, "work.star", script, given)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(globals["result"])
}
