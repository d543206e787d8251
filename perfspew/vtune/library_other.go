//go:build !(vtune && linux && amd64)

package vtune

const builtIn = false

func openLibrary(string) (notifier, error) { return nil, notBuiltIn{} }
