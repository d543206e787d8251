package translate

// InterruptWith lets a function stop Translate, as wasm.Reader.Interrupt does.
func (t *Translator) InterruptWith(interrupt func() error) {
	t.Reader.Interrupt = interrupt
	t.ownMeter.InterruptWith(interrupt)
}
