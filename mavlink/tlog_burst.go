package mavlink

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// longestBurst, in messages, bounds the memory for a log whose stamps never change.
const longestBurst = 4096

// arrival is one message of the vehicle's.
type arrival struct {
	message  message.Message
	at       time.Duration // on the ground station's clock
	uptime   time.Duration // the latest that the vehicle has told
	rebooted bool
}

// madeAt returns when a message was made, on whichever of the vehicle's clocks it uses, or zero.
func madeAt(m message.Message) time.Duration {
	fields := reflect.ValueOf(m).Elem()
	if ms := fields.FieldByName("TimeBootMs"); ms.CanUint() {
		return time.Duration(ms.Uint()) * time.Millisecond
	}
	if us := fields.FieldByName("TimeUsec"); us.CanUint() {
		return time.Duration(min(us.Uint(), tlogMaxStamp)) * time.Microsecond
	}
	return 0
}

// burstSpreader parts the messages that a radio delivers together, and that a
// ground station gives one stamp. The newest of each kind keeps the stamp, and
// the others go before it by the vehicle's own clock.
type burstSpreader struct {
	previous map[uint32]time.Duration // by message, the stamp of the last burst that had one
	kinds    map[uint32][]int         // by message, its places in the burst in hand
}

// spread takes messages that have one time, and leaves them in order of their own.
func (s *burstSpreader) spread(burst []arrival) {
	if s.previous == nil || burst[0].rebooted {
		s.previous, s.kinds = map[uint32]time.Duration{}, map[uint32][]int{}
	}
	if len(burst) == 1 {
		s.previous[burst[0].message.GetID()] = burst[0].at
		return
	}
	clear(s.kinds)
	for i := range burst {
		id := burst[i].message.GetID()
		s.kinds[id] = append(s.kinds[id], i)
	}
	stamp := burst[0].at
	for id, places := range s.kinds {
		room := longestStall
		if previous, seen := s.previous[id]; seen {
			room = min(room, max(0, stamp-previous))
		}
		backdate(burst, places, room)
		s.previous[id] = stamp
	}
	rebooted := burst[0].rebooted
	burst[0].rebooted = false
	slices.SortStableFunc(burst, func(a, b arrival) int { return cmp.Compare(a.at, b.at) })
	burst[0].rebooted = rebooted
}

// backdate moves the messages of one kind back by their ages, which are shrunk if they do not fit in room.
func backdate(burst []arrival, places []int, room time.Duration) {
	if len(places) < 2 {
		return
	}
	made := make([]time.Duration, len(places))
	for i, place := range places {
		made[i] = madeAt(burst[place].message)
	}
	newest := slices.Max(made)
	// One more interval parts the oldest from the message before it.
	needed := float64(newest-slices.Min(made)) * float64(len(made)) / float64(len(made)-1)
	for i, place := range places {
		age := float64(newest-made[i]) * min(1, float64(room)/max(1, needed))
		// Even those that the vehicle's clock does not part must each have a time, or only the last would be seen.
		burst[place].at -= max(time.Duration(age).Round(time.Microsecond), time.Duration(len(places)-1-i)*time.Microsecond)
	}
}
