package wasmjit

import (
	"fmt"
	"slices"
	"strings"
)

// nameOf returns the name of a value of an enumeration.
func nameOf[T ~uint8](typeName string, names []string, value T) string {
	if int(value) >= len(names) {
		return fmt.Sprintf("%s(%d)", typeName, value)
	}
	return names[value]
}

// setByName is the inverse of nameOf.
func setByName[T ~uint8](what string, names []string, value *T, name []byte) error {
	i, last := slices.Index(names, string(name)), len(names)-1
	if i < 0 {
		return fmt.Errorf("unknown %s %q: want %s or %s", what, name, strings.Join(names[:last], ", "), names[last])
	}
	*value = T(i)
	return nil
}
