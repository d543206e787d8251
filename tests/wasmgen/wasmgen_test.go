package wasmgen

import (
	"bytes"
	"testing"
)

func TestSeedDecidesModule(t *testing.T) {
	for seed := uint64(100); seed < 1100; seed += 50 {
		m := Generate(seed, Size(seed))
		if !bytes.Equal(m.Bytes, Generate(seed, Size(seed)).Bytes) {
			t.Errorf("seed %d gives two modules", seed)
		}
		if bytes.Equal(m.Bytes, Generate(seed+1, Size(seed)).Bytes) {
			t.Errorf("seeds %d and %d give one module", seed, seed+1)
		}
	}
}
