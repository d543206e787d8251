//go:build amd64 || arm64

package runtime

import (
	"os"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wasmjit/wasmjit/codegen/abi"
	"github.com/wasmjit/wasmjit/codegen/target"
)

// What the signal handler shares with this file.
const (
	//lint:ignore U1000 the handler reads them through go_asm.h
	sigSegv, sigIll, sigUrg, sigProf = int(unix.SIGSEGV), int(unix.SIGILL), int(unix.SIGURG), int(unix.SIGPROF)

	// The marks tell the SIGPROF of our timers from that of Go's profiler.
	backstopMark = 0x7761736d
	samplerMark  = backstopMark + 1
	preemptBytes = target.PreemptBytes
	preemptStub  = int(abi.StubPreempt)
)

// displaced holds, by signal, the handler to which ours passes on what is not a guest's.
var displaced [32]uintptr

func handlerAddress() uintptr

func isMemoryFault(signal uintptr) bool {
	return unix.Signal(signal) == unix.SIGSEGV || unix.Signal(signal) == unix.SIGBUS
}

func isTrapInstruction(signal uintptr) bool { return unix.Signal(signal) == unix.SIGILL }

func checkPreemption() error {
	for _, name := range [...]string{"asyncpreemptoff", "gccheckmark"} {
		if debugSetting(name) != 0 {
			return unsupportedError("GODEBUG sets " + name + ", so a guest could not be preempted")
		}
	}
	return nil
}

// debugSetting reads a number from GODEBUG as Go's runtime does: the last one counts.
func debugSetting(name string) (value int) {
	for setting := range strings.SplitSeq(os.Getenv("GODEBUG"), ",") {
		if text, ok := strings.CutPrefix(setting, name+"="); ok {
			if n, err := strconv.Atoi(text); err == nil {
				value = n
			}
		}
	}
	return value
}

// sigaction is the kernel's struct.
type sigaction struct{ handler, flags, restorer, mask uintptr }

// sigIgnore is the greater of the two handlers that are not functions.
const sigIgnore = 1

func swapAction(signal unix.Signal, next, old *sigaction) error {
	const maskSize = 8
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(old)), maskSize, 0, 0)
	return syscallError("rt_sigaction", errno)
}

// installHandler puts our handler in front of Go's, with Go's flags and mask. A
// third handler that arrives later is left alone: Go already requires it to pass
// on the signals that are not its own.
func installHandler() error {
	if err := checkPreemption(); err != nil {
		return err
	}
	for _, signal := range [...]unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGURG, unix.SIGPROF} {
		var action sigaction
		if err := swapAction(signal, nil, &action); err != nil {
			return err
		}
		switch {
		case action.handler <= sigIgnore && signal == unix.SIGPROF:
			continue // in a C program, Go handles it only while profiling
		case action.handler <= sigIgnore:
			return unsupportedError(unix.SignalName(signal) + " is ignored, so a guest could not be stopped")
		case displaced[signal] == 0:
			displaced[signal] = action.handler
		case displaced[signal] != action.handler:
			continue
		}
		action.handler = handlerAddress()
		if err := swapAction(signal, &action, nil); err != nil {
			return err
		}
	}
	return nil
}

// The backstop preempts guests even if the program later ignores SIGURG. It is a
// kernel timer because a guest that does not yield can keep every goroutine, and
// with them every Go timer, from running. It counts processor time, so it never
// wakes an idle process, and since Linux 6.4 it signals the thread that is running.
const backstopPeriod = 50 * time.Millisecond

// backstop is guarded by the lock of stacks.
var backstop struct {
	timer   cpuTimer
	created bool
	running bool
	// lingering means that a look is due at whether it is still needed.
	lingering bool
}

// startBackstop starts the timer. Where the system refuses one, SIGURG alone preempts guests.
func startBackstop() {
	if !backstop.created && displaced[unix.SIGPROF] != 0 {
		timer, err := newCPUTimer(backstopMark, wholeProcess)
		backstop.timer, backstop.created = timer, err == nil
	}
	if backstop.created && !backstop.running {
		backstop.timer.set(backstopPeriod)
		backstop.running = true
	}
}

// stopBackstopSoon stops the timer unless a stack is in use again by then. Stopping and
// starting it for each of a series of short-lived stores would be a quarter of their cost.
func stopBackstopSoon() {
	if !backstop.running || backstop.lingering {
		return
	}
	backstop.lingering = true
	time.AfterFunc(backstopPeriod, func() {
		stacks.Lock()
		defer stacks.Unlock()
		if backstop.lingering = false; stacks.inUse == 0 {
			backstop.timer.set(0)
			backstop.running = false
		}
	})
}

// cpuTimer sends SIGPROF with a mark as processor time passes.
type cpuTimer int32

const wholeProcess = 0

// newCPUTimer returns a stopped timer for one thread, or for wholeProcess.
func newCPUTimer(mark uintptr, thread int32) (cpuTimer, error) {
	const threadClock = 6 // CPUCLOCK_PERTHREAD_MASK | CPUCLOCK_SCHED
	clock := int32(unix.CLOCK_PROCESS_CPUTIME_ID)
	if thread != wholeProcess {
		clock = ^thread<<3 | threadClock
	}
	return newTimer(clock, unix.SIGPROF, mark, thread)
}

func newTimer(clock int32, signal unix.Signal, mark uintptr, thread int32) (timer cpuTimer, err error) {
	const notifyThread = 4 // SIGEV_THREAD_ID
	event := struct {
		value                  uintptr
		signal, notify, thread int32
		_                      [44]byte
	}{value: mark, signal: int32(signal), thread: thread}
	if thread != wholeProcess {
		event.notify = notifyThread
	}
	_, _, errno := unix.RawSyscall(unix.SYS_TIMER_CREATE, uintptr(clock),
		uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&timer)))
	return timer, syscallError("timer_create", errno)
}

// set makes the timer fire once in each period, or never if that is 0.
func (t cpuTimer) set(period time.Duration) {
	every := unix.NsecToTimespec(int64(period))
	setting := unix.ItimerSpec{Interval: every, Value: every}
	unix.RawSyscall6(unix.SYS_TIMER_SETTIME, uintptr(t), 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
}

func (t cpuTimer) delete() { unix.RawSyscall(unix.SYS_TIMER_DELETE, uintptr(t), 0, 0) }
