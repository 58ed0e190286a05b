package alloctest

import "testing"

var kept *[64]byte

func TestOneAllocationOfTheWorkIsCounted(t *testing.T) {
	got := Count(func() func() {
		steps := 0
		return func() {
			for range 1000 {
				if steps++; steps == 1500 {
					kept = new([64]byte)
				}
			}
		}
	})
	if got != 1 || kept == nil {
		t.Errorf("%d allocations", got)
	}
}

func TestAnAllocationThatDoesNotRepeatIsNot(t *testing.T) {
	calls := 0
	got := Of(func() {
		if calls++; calls == 2 {
			kept = new([64]byte)
		}
	})
	if got != 0 || calls < 4 {
		t.Errorf("%d allocations, after %d calls", got, calls)
	}
}
