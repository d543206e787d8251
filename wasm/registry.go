package wasm

import (
	"slices"
	"sync"
)

// TypeID identifies a type up to equivalence. It is never zero.
type TypeID uint32

// TypeIDs holds the TypeID of each of a module's types, by type index.
type TypeIDs []TypeID

// Canonical returns t with its type index, if it has one, replaced by the
// TypeID. Canonical types from one registry are equal if they are equivalent.
func (ids TypeIDs) Canonical(t ValType) ValType {
	if !t.indexed() {
		return t
	}
	return RefType(HeapType(ids[t.Heap()]), t.Nullable())
}

func (ids TypeIDs) canonicalList(types []ValType) []ValType {
	list := slices.Clone(types)
	for i, t := range list {
		list[i] = ids.Canonical(t)
	}
	return list
}

// TypeRegistry gives equivalent types the same id, whichever modules they come
// from. The zero value is empty and ready; it is safe for concurrent use.
type TypeRegistry struct {
	mu     sync.RWMutex
	groups map[string]*registeredGroup // by groupKey
	types  typeSpace                   // by TypeID, in canonical form
	owners []*registeredGroup          // by TypeID
	free   []TypeID
}

type registeredGroup struct {
	key  string
	ids  []TypeID
	uses int // occurrences of its ids in the results of Register, less those released
}

// Register returns the ids of m's types, which keep their meaning until they
// are passed to Release.
func (r *TypeRegistry) Register(m *Module) TypeIDs {
	ids := make(TypeIDs, 0, len(m.Types))
	key := groupKey{id: func(index uint32) TypeID { return ids[index] }}
	r.mu.Lock()
	defer r.mu.Unlock()
	for rest := m.Types; len(rest) > 0; rest = m.Types[len(ids):] {
		types := rest[:rest[0].GroupSize]
		k := key.of(types)
		g, known := r.groups[string(k)]
		if !known {
			g = r.addGroup(string(k), len(types))
		}
		g.uses += len(types)
		ids = append(ids, g.ids...)
		if !known {
			for i, id := range g.ids {
				r.types[id] = ids.canonicalType(types[i], id)
			}
		}
	}
	return ids
}

// RegisterFunc is Register for a lone function type, such as a host function's.
// The references in t must be canonical, and stay registered while it does.
func (r *TypeRegistry) RegisterFunc(t FuncType) TypeID {
	const self = uint32(abstract) // above every id, so that none is taken for a member of the group
	sub := SubType{Form: HeapFunc, Final: true, Super: NoSuper, GroupStart: self, Func: t}
	key := groupKey{id: func(id uint32) TypeID { return TypeID(id) }}
	k := string(key.of([]SubType{sub}))
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.groups[k]
	if g == nil {
		g = r.addGroup(k, 1)
		sub.Func = FuncType{slices.Clone(t.Params), slices.Clone(t.Results)}
		sub.GroupStart, sub.id = 0, g.ids[0]
		r.types[sub.id] = sub
	}
	g.uses++
	return g.ids[0]
}

func (r *TypeRegistry) addGroup(key string, size int) *registeredGroup {
	if r.groups == nil {
		r.groups = map[string]*registeredGroup{}
		r.types, r.owners = make(typeSpace, 1), make([]*registeredGroup, 1)
	}
	g := &registeredGroup{key: key, ids: make([]TypeID, size)}
	for i := range g.ids {
		if n := len(r.free); n > 0 {
			g.ids[i], r.free = r.free[n-1], r.free[:n-1]
		} else {
			g.ids[i] = TypeID(len(r.types))
			r.types, r.owners = append(r.types, SubType{}), append(r.owners, nil)
		}
		r.owners[g.ids[i]] = g
	}
	r.groups[key] = g
	return g
}

// canonicalType returns a copy of t that refers to other types by id.
func (ids TypeIDs) canonicalType(t SubType, id TypeID) SubType {
	t.id, t.GroupStart, t.GroupSize = id, 0, 0
	if t.Super != NoSuper {
		t.Super = uint32(ids[t.Super])
	}
	t.Func = FuncType{ids.canonicalList(t.Func.Params), ids.canonicalList(t.Func.Results)}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = ids.Canonical(t.Fields[i].Type)
	}
	return t
}

// Release gives up the whole result of one registration. The ids that nobody
// else holds are forgotten and will be used again.
func (r *TypeRegistry) Release(ids ...TypeID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range ids {
		g := r.owners[id]
		if g.uses--; g.uses > 0 {
			continue
		}
		delete(r.groups, g.key)
		for _, member := range g.ids {
			r.types[member], r.owners[member] = SubType{}, nil
		}
		r.free = append(r.free, g.ids...)
	}
}

// Type returns a registered type in canonical form: its Super and references
// hold ids, and it has no group. Its slices must not be changed.
func (r *TypeRegistry) Type(id TypeID) SubType {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.types[id]
}

// IsSubtype reports whether every value of canonical type a has canonical type b.
func (r *TypeRegistry) IsSubtype(a, b ValType) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.types.isSubtype(a, b)
}

// Matches reports whether type sub is super or one of its subtypes.
func (r *TypeRegistry) Matches(sub, super TypeID) bool {
	return sub == super || r.IsSubtype(RefType(HeapType(sub), false), RefType(HeapType(super), false))
}
