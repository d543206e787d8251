package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmjit/wasmjit/wasm/text"
)

// A builder carries out steps in a folder until one fails, and skips the rest.
type builder struct {
	folders
	ctx context.Context
	dir string
	err error
}

func (b *builder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(b.dir, name)
}

func (b *builder) missing(name string) bool {
	_, err := os.Stat(b.path(name))
	return err != nil
}

// run returns a command's standard output.
func (b *builder) run(env []string, argv ...string) string {
	if b.err != nil {
		return ""
	}
	cmd := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.dir, append(os.Environ(), env...), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		b.err = fmt.Errorf("%s: %w", cmd, err)
	}
	return string(output)
}

func (b *builder) read(name string) (data []byte) {
	if b.err == nil {
		data, b.err = os.ReadFile(b.path(name))
	}
	return data
}

func (b *builder) mkdir(name string) {
	if b.err == nil {
		b.err = os.MkdirAll(b.path(name), 0o777)
	}
}

func (b *builder) rename(from, to string) {
	if b.err == nil {
		b.err = os.Rename(b.path(from), b.path(to))
	}
}

// write replaces a file in one step, since a test may be reading it.
func (b *builder) write(name string, data []byte) {
	b.mkdir(filepath.Dir(name))
	if b.err == nil {
		b.err = os.WriteFile(b.path(name+".new"), data, 0o666)
	}
	b.rename(name+".new", name)
}

// expand turns the text of a recipe into arguments.
func (b *builder) expand(recipe string) (args []string) {
	for _, word := range words(recipe) {
		arg := os.Expand(word, func(name string) string {
			if name == "programs" {
				return filepath.Join(b.bench, name)
			}
			return "src/" + name
		})
		if !strings.Contains(word, "*") {
			args = append(args, arg)
			continue
		}
		files, _ := filepath.Glob(b.path(arg))
		if files == nil && b.err == nil {
			b.err = fmt.Errorf("no file matches %s", b.path(arg))
		}
		for _, file := range files {
			args = append(args, strings.TrimPrefix(file, b.dir+"/"))
		}
	}
	return args
}

func installTools(ctx context.Context, at folders) error {
	b := &builder{folders: at, ctx: ctx, dir: at.bench}
	b.run(nil, "apt-get", "update", "-qq")
	b.run(words("DEBIAN_FRONTEND=noninteractive"), words("apt-get install -y -qq "+debianPackages)...)
	if b.missing(at.peer("wasmer")) {
		b.run(nil, append([]string{"micromamba", "create", "-y", "-q", "-p", at.peers, "-c", "conda-forge"}, words(condaPackages)...)...)
	}
	for _, command := range words(goPackages) {
		b.run([]string{"GOBIN=" + at.peer("")}, "go", "install", command)
	}
	return b.err
}

func buildCorpus(ctx context.Context, at folders, chosen []program) error {
	b := &builder{folders: at, ctx: ctx, dir: at.corpus}
	b.mkdir("features")
	b.fetchSources()
	b.writeInputs()
	for _, p := range chosen {
		// The programs of features are quick to build and written here, so they follow every edit.
		if b.err == nil && (p.set == featureSet || b.missing(p.module())) {
			log.Println("building", p.module())
			for _, engine := range engineNames() {
				os.Remove(b.path(keptByWasmer(p, engine)))
			}
			p.recipe.buildModule(b, b.path(p.module()))
		}
		if r, ok := p.recipe.(nativeRecipe); ok && b.err == nil && b.missing(p.native()) {
			log.Println("building", p.native())
			r.buildNative(b, b.path(p.native()))
		}
	}
	b.writeWorkloads("workloads.json", core)
	b.writeWorkloads("more-workloads.json", more, heldOut)
	if b.err == nil {
		log.Println("corpus ready in", at.corpus)
	}
	return b.err
}

func (b *builder) fetchSources() {
	var aptGet []string
	for _, s := range sources {
		folder := "src/" + s.name
		if !b.missing(folder) {
			continue
		}
		b.mkdir(folder + ".new")
		var archive []string
		if s.npm != "" {
			archive = []string{"src/" + strings.TrimSpace(b.run(nil, "npm", "pack", "--silent", "--pack-destination=src", s.npm))}
		} else {
			if aptGet == nil {
				aptGet = b.listDebianSources()
			}
			download := *b
			download.dir = b.path("src/apt")
			download.run(nil, slices.Concat(aptGet, words("source --download-only --tar-only "+s.name))...)
			b.err = download.err
			archive = b.expand(fmt.Sprintf("src/apt/%s_%s.orig.tar.*z", s.name, s.debian))
		}
		b.run(nil, slices.Concat(words("tar --strip-components=1 -C "+folder+".new -xf"), archive)...)
		b.rename(folder+".new", folder)
	}
}

// listDebianSources returns an apt-get that knows the source packages of the
// machine's mirror. Its lists are its own, so the machine's settings stay as they are.
func (b *builder) listDebianSources() []string {
	dir := b.path("src/apt")
	b.mkdir(dir + "/lists/partial")
	b.write(dir+"/sources.list", []byte(b.run(nil, "apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) main",
		"Label: Debian", "Codename: bookworm", "Identifier: Packages", "Component: main")))
	aptGet := []string{"apt-get", "-qq", "-o", "Dir::Etc::SourceList=" + dir + "/sources.list", "-o", "Dir::Etc::SourceParts=-",
		"-o", "Dir::State::Lists=" + dir + "/lists", "-o", "Dir::Cache=" + dir}
	b.run(nil, append(aptGet, "update")...)
	return aptGet
}

// writeInputs writes the files that the programs read, and the headers that two of them include.
func (b *builder) writeInputs() {
	goroot := strings.TrimSpace(b.run(nil, "go", "env", "GOROOT"))
	b.write("big.go.txt", b.read(goroot+"/src/cmd/compile/internal/ssa/rewritegeneric.go"))
	b.write("three.js", bytes.Repeat(b.read("src/three/build/three.js"), 5))
	b.write("design.v", b.read(b.bench+"/programs/design.v"))
	b.write("share/techmap.v", []byte(b.run(nil, b.peer("node"), "--input-type=module", "-e",
		`import { filesystem } from './src/yosys/gen/resources-yosys.js'; process.stdout.write(filesystem.share['techmap.v'])`)))
	// Copies, because /usr/include must stay out of a build for WASI.
	for _, header := range b.expand("/usr/include/stb/*.h /usr/include/xxhash.h") {
		b.write("src/include/"+filepath.Base(header), b.read(header))
	}
}

// writeWorkloads lists the built programs of some sets, for tests and other tools.
func (b *builder) writeWorkloads(name string, sets ...set) {
	var lines []string
	for _, p := range programs {
		if slices.Contains(sets, p.set) && !b.missing(p.module()) {
			workload, _ := json.Marshal(struct {
				Args          []string `json:"args"`
				Start         []string `json:"start,omitempty"`
				HangsInWasmer bool     `json:"hangs_in_wasmer,omitempty"`
				HeldOut       bool     `json:"held_out,omitempty"`
			}{p.args, p.start, p.hangsInWasmer, p.set == heldOut})
			lines = append(lines, fmt.Sprintf("  %q: %s", p.name, workload))
		}
	}
	b.write(name, []byte("{\n"+strings.Join(lines, ",\n")+"\n}\n"))
}

type recipe interface {
	buildModule(b *builder, out string)
}

type nativeRecipe interface {
	buildNative(b *builder, out string)
}

type (
	clang    struct{ wasm, native, both string } // arguments for one target or for both
	clang64  string                              // a freestanding C file
	rust     string
	goBuild  struct{ module, pkg string }
	prebuilt string
	wat      string // files in programs/features, which join into one module
)

// wasmClang runs with an empty PATH, where clang finds no wasm-opt to change its output.
func (b *builder) wasmClang(args, out string) {
	b.run(words("PATH=/dev/null"), append(b.expand("/usr/bin/clang-19 -fuse-ld=/usr/bin/wasm-ld-19 -O2 -mbulk-memory "+args), "-o", out)...)
}

func (c clang) buildModule(b *builder, out string) {
	b.wasmClang("--target=wasm32-wasi -w -mnontrapping-fptoint -Wl,-z,stack-size=1048576 "+c.wasm+" "+c.both, out)
}

func (c clang) buildNative(b *builder, out string) {
	b.run(nil, append(b.expand("/usr/bin/clang-19 -O2 -w -ffp-contract=off "+c.native+" "+c.both), "-lm", "-o", out)...)
}

func (c clang64) buildModule(b *builder, out string) {
	b.wasmClang("--target=wasm64 -ffreestanding -nostdlib "+string(c), out)
}

func (r rust) buildModule(b *builder, out string) { ("--target wasm32-wasi " + r).buildNative(b, out) }

func (r rust) buildNative(b *builder, out string) {
	b.run(nil, append(b.expand("/usr/bin/rustc --edition 2021 -O "+string(r)), "-o", out)...)
}

func (g goBuild) buildModule(b *builder, out string) {
	g.build(b, words("GOOS=wasip1 GOARCH=wasm"), out)
}
func (g goBuild) buildNative(b *builder, out string) { g.build(b, nil, out) }

func (g goBuild) build(b *builder, env []string, out string) {
	b.run(env, "go", "build", "-C", filepath.Join(b.bench, "programs", g.module), "-o", out, g.pkg)
}

func (p prebuilt) buildModule(b *builder, out string) { b.write(out, b.read(b.expand(string(p))[0])) }

func (w wat) buildModule(b *builder, out string) {
	var source, binary []byte
	for _, file := range b.expand(each("$programs/features/%s.wat", string(w))) {
		source = append(append(source, b.read(file)...), '\n')
	}
	if b.err == nil {
		binary, b.err = text.Parse(source)
	}
	b.write(out, binary)
}
