//go:build vtune && linux && amd64

package vtune

import (
	"errors"
	"unsafe"

	"github.com/ebitengine/purego"
)

const builtIn = true

// openLibrary loads and initializes a collector, which then stays loaded.
func openLibrary(path string) (notifier, error) {
	library, err := purego.Dlopen(path, purego.RTLD_LAZY)
	if err != nil {
		return nil, err
	}
	initialize, err := purego.Dlsym(library, "Initialize")
	if err != nil {
		return nil, err
	}
	notifyEvent, err := purego.Dlsym(library, "NotifyEvent")
	if err != nil {
		return nil, err
	}
	const samplingOn = 1
	if mode, _, _ := purego.SyscallN(initialize); uint32(mode) != samplingOn {
		return nil, errors.New("it is not sampling")
	}
	return func(e event, m *method) bool {
		result, _, _ := purego.SyscallN(notifyEvent, uintptr(e), uintptr(unsafe.Pointer(m)))
		return uint32(result) != 0
	}, nil
}
