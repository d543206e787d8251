package runtime

import "testing"

func TestChannelLayout(t *testing.T) {
	if !knowsChannels() {
		t.Error("this release of Go has moved a channel's closed word, so every call must ask its context")
	}
}
