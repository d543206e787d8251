package codegen

// InterpretedFunc is the Kind by which a sampler describes a function that has no
// machine code. Its body stands for that.
const InterpretedFunc = OtherStub + 1
