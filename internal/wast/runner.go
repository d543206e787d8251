package wast

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasmjit/wasmjit"
	"github.com/wasmjit/wasmjit/wasm"
	"github.com/wasmjit/wasmjit/wasm/text"
)

// memoryLimit leaves room for a few memories of the largest size, since all of
// a script's instances live until its end.
const memoryLimit = 16 << 30

type runner struct {
	ctx    context.Context
	engine *wasmjit.Engine
	store  *wasmjit.Store
	report Report

	// The latest definition and instance also go by the empty name. An entry is
	// nil if its command failed.
	definitions map[string]*definition
	instances   map[string]*instance

	registered map[string]*instance
	imports    wasmjit.Imports // the registered instances that are live
	compiled   []*wasmjit.Module
	anyStale   bool // a skipped command would have changed something
}

// A definition is a valid module. It has code unless features are missing.
type definition struct {
	module  *wasm.Module
	code    *wasmjit.Module
	missing wasm.Features
}

func newRunner(ctx context.Context, engine *wasmjit.Engine) (*runner, error) {
	store, err := engine.NewStore(wasmjit.Limits{Memory: memoryLimit})
	if err != nil {
		return nil, err
	}
	r := &runner{
		ctx: ctx, engine: engine, store: store,
		definitions: map[string]*definition{},
		instances:   map[string]*instance{},
		registered:  map[string]*instance{},
		imports:     wasmjit.Imports{},
	}
	if err := r.registerSpectest(); err != nil {
		return nil, errors.Join(fmt.Errorf("module spectest: %w", err), r.close())
	}
	return r, nil
}

func (r *runner) close() error {
	err := r.store.Close()
	for _, m := range r.compiled {
		err = errors.Join(err, m.Close())
	}
	return err
}

// run returns nil, a skip or what went wrong.
func (r *runner) run(c text.Command) error {
	switch c := c.(type) {
	case *text.Module:
		def, err := r.define(c)
		r.definitions[""], r.definitions[c.Name] = def, def
		if c.Definition {
			return err
		}
		r.instances[""], r.instances[c.Name] = nil, nil
		if def == nil {
			return err
		}
		return r.instantiateAs(c.Name, def)
	case *text.Instance:
		r.instances[""], r.instances[c.Name] = nil, nil
		def, err := lookup(r.definitions, "definition", c.Module)
		if err != nil {
			return err
		}
		return r.instantiateAs(c.Name, def)
	case *text.Register:
		inst, err := lookup(r.instances, "instance", c.Instance)
		if err == nil {
			r.register(c.As, inst)
		}
		return err
	case *text.Action:
		_, err := r.act(c)
		return err
	case *text.AssertReturn:
		return r.assertReturn(c)
	case *text.AssertAbort:
		_, err := r.act(c.Action)
		return expect(c.Failure, c.Message, err)
	case *text.AssertRejected:
		return r.assertRejected(c)
	}
	return fmt.Errorf("unknown command %T", c)
}

func lookup[T any](byName map[string]*T, what, name string) (*T, error) {
	switch found, known := byName[name]; {
	case found != nil:
		return found, nil
	case known:
		return nil, fmt.Errorf("no %s: the command that should have made it failed", what)
	case name == "":
		return nil, fmt.Errorf("no %s has been made yet", what)
	}
	return nil, fmt.Errorf("unknown %s %q", what, "$"+name)
}

// define compiles a module. With a skip it still returns the definition.
func (r *runner) define(m *text.Module) (*definition, error) {
	if m.Err != nil {
		return nil, m.Err
	}
	def := new(definition)
	var err error
	def.code, err = r.engine.Compile(r.ctx, m.Binary)
	if unsupported, ok := errors.AsType[*wasmjit.UnsupportedError](err); ok && unsupported.Features != 0 {
		def.missing = unsupported.Features
	} else if err != nil {
		return nil, err
	} else {
		r.compiled = append(r.compiled, def.code)
		r.report.addStats(def.code.Stats())
	}
	if def.module, err = wasm.Decode(m.Binary); err != nil {
		return nil, err
	}
	return def, skipFor(def.missing)
}

func skipFor(missing wasm.Features) error {
	if missing == 0 {
		return nil
	}
	return skip(missing.String())
}

func (r *runner) instantiateAs(name string, def *definition) error {
	inst, err := r.instantiate(def, true)
	r.instances[""], r.instances[name] = inst, inst
	return err
}

// instantiate also returns the instance with a skip. links says whether the
// script expects it to get as far as having effects.
func (r *runner) instantiate(def *definition, links bool) (*instance, error) {
	inst := r.model(def)
	if inst.missing != 0 || r.anyStale {
		effects := inst.startup(links)
		inst.missing = r.settle(inst.missing, effects)
	}
	if inst.missing != 0 {
		return inst, skipFor(inst.missing)
	}
	var err error
	if inst.live, err = r.store.Instantiate(r.ctx, def.code, r.imports); err != nil {
		return nil, err
	}
	return inst, nil
}

func (r *runner) register(name string, inst *instance) {
	r.registered[name] = inst
	delete(r.imports, name)
	if inst.live != nil {
		r.imports[name] = inst.live
	}
}

func (r *runner) act(a *text.Action) ([]wasmjit.Value, error) {
	inst, err := lookup(r.instances, "instance", a.Instance)
	if err != nil {
		return nil, err
	}
	kind := wasm.ExternFunc
	if a.Get {
		kind = wasm.ExternGlobal
	}
	export, ok := inst.exports[a.Export]
	if !ok || export.Kind != kind {
		return nil, fmt.Errorf("no exported %s %q", kind, a.Export)
	}
	if inst.missing != 0 || r.anyStale {
		if missing := r.settle(inst.missing, inst.action(export)); missing != 0 {
			return nil, skipFor(missing)
		}
	}
	if a.Get {
		v, err := inst.live.Global(a.Export).Get()
		return []wasmjit.Value{v}, err
	}
	args := make([]wasmjit.Value, len(a.Args))
	for i, arg := range a.Args {
		if args[i], err = argument(arg); err != nil {
			return nil, err
		}
	}
	return inst.live.Func(a.Export).Call(r.ctx, args...)
}
