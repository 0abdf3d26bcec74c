// An overlay adds this file to the package testing, and renames the three methods of its timer.
// Those below take their place, and make callgrind count only while the timer runs.

package testing

import "strconv"

// Valgrind's client requests.
const (
	benchyardZero = 0x43540001
	benchyardDump = 0x43540003
)

type benchyardRequest struct {
	code   uintptr
	label  *byte
	unused [4]uintptr
}

//go:noescape
func benchyardAsk(request *benchyardRequest)

// The benchmark that was last reset, and the label of its dumps. That is made beforehand, so that
// making it is not counted.
var (
	benchyardRunning *B
	benchyardStop    []byte
)

func (b *B) benchyardLabel(event string) []byte {
	iterations := b.N
	if iterations == 0 { // as it is within b.Loop
		iterations = b.benchTime.n
	}
	return []byte(event + " " + strconv.Itoa(iterations) + " " + b.importPath + "." + b.name + "\x00")
}

func (b *B) ResetTimer() {
	b.benchyardResetTimer()
	benchyardRunning = b
	benchyardStop = b.benchyardLabel("stop")
	benchyardAsk(&benchyardRequest{code: benchyardDump, label: &b.benchyardLabel("reset")[0]})
}

func (b *B) StartTimer() {
	if !b.timerOn {
		b.benchyardStartTimer()
		benchyardAsk(&benchyardRequest{code: benchyardZero})
	}
}

func (b *B) StopTimer() {
	// A benchmark that only runs others stops after them, and its cost is not the last one's.
	if b.timerOn && b == benchyardRunning {
		benchyardAsk(&benchyardRequest{code: benchyardDump, label: &benchyardStop[0]})
	}
	b.benchyardStopTimer()
}
