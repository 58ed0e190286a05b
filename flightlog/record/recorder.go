// Package record writes a flight as a ULog, and reads its ticks back. It also stores learned weights.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/latest"
	"github.com/flightctl/flightctl/internal/ulog"
)

const (
	recordQueue   = 4096 // ticks: a disk may stall for 16 s at 250 Hz
	flushInterval = 200 * time.Millisecond
	syncInterval  = 500 * time.Millisecond // a crash may take the power with it
	ticksPerSync  = 50
)

// Recorder writes a flight as a ULog. One goroutine calls Record and then Close.
type Recorder struct {
	queue   *latest.Queue[entry]
	ticks   uint64
	failure atomic.Pointer[error]
	file    *os.File // nil when the caller owns the destination
	drained chan struct{}
	workers sync.WaitGroup
}

// Create starts a recording in a new file. It never overwrites one.
func Create(path string, h Header) (*Recorder, error) {
	if err := checkReserve(path); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s: %w, and a recording never overwrites one: choose another name", path, fs.ErrExist)
	} else if err != nil {
		return nil, err
	}
	r, err := NewRecorder(file, h)
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	r.file = file
	if !h.Simulated {
		r.workers.Go(r.keepOnDisk)
	}
	return r, nil
}

// NewRecorder starts a recording on w. A w that cannot be written to is no
// error here, since a full disk must not ground a flight: see [Recorder.Err].
func NewRecorder(w io.Writer, h Header) (*Recorder, error) {
	tw, err := newTickWriter(w, &h)
	if err != nil {
		return nil, fmt.Errorf("recording the configuration: %w", err)
	}
	r := &Recorder{queue: latest.NewQueue[entry](recordQueue, h.Simulated), drained: make(chan struct{})}
	r.fail(tw.log.Flush())
	r.workers.Go(func() { r.drain(tw) })
	return r, nil
}

// Record queues a copy of t, and does not allocate. When the queue is full it
// drops the tick and counts it, unless the flight is [Header.Simulated].
func (r *Recorder) Record(t *flight.Tick) {
	if r.failure.Load() != nil {
		return
	}
	r.queue.Put(entry{Tick: *t, index: r.ticks})
	r.ticks++
}

// Dropped returns how many ticks found the queue full. Any goroutine may call it.
func (r *Recorder) Dropped() int { return r.queue.Dropped() }

// Err returns the write error that ended the recording, if any. What was
// written before it stays readable. Any goroutine may call it.
func (r *Recorder) Err() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Close writes what is queued, and returns [Recorder.Err]. Call it once.
func (r *Recorder) Close() error {
	close(r.queue.Values)
	r.workers.Wait()
	if r.file != nil {
		r.fail(r.file.Sync())
		r.fail(r.file.Close())
	}
	return r.Err()
}

func (r *Recorder) fail(err error) {
	if err != nil {
		r.failure.CompareAndSwap(nil, new(err))
	}
}

func (r *Recorder) drain(w *tickWriter) {
	defer close(r.drained)
	flush := time.NewTicker(flushInterval)
	defer flush.Stop()
	for {
		select {
		case <-flush.C:
			r.fail(w.log.Flush())
		case e, open := <-r.queue.Values:
			if !open {
				w.log.Info(tickCountKey, strconv.FormatUint(r.ticks, 10))
				r.fail(w.log.Flush())
				return
			}
			w.write(&e)
		}
	}
}

// keepOnDisk runs beside drain, which must not wait for a slow card to confirm.
func (r *Recorder) keepOnDisk() {
	due := time.NewTicker(syncInterval)
	defer due.Stop()
	for {
		select {
		case <-due.C:
			r.fail(r.file.Sync())
			r.fail(checkReserve(r.file.Name()))
		case <-r.drained:
			return
		}
	}
}

// tickWriter turns entries into ULog messages.
type tickWriter struct {
	log             *ulog.Writer
	last            entry // the slots point into it
	written         int
	tick, truth     []slot
	tickID, truthID uint16
	message         []byte
}

func newTickWriter(out io.Writer, h *Header) (*tickWriter, error) {
	w := &tickWriter{log: ulog.NewWriter(out, 0)}
	if err := h.write(w.log); err != nil {
		return nil, err
	}
	w.tick, w.truth = tickSlots(&w.last, h.Config.Output, cmp.Or(h.Config.Airframe.Rotors.Count, flight.MaxRotors)), truthSlots(&w.last)
	w.log.Define(TickTopic, declare(w.tick))
	w.log.Define(truthTopic, declare(w.truth))
	w.tickID, w.truthID = w.log.Subscribe(TickTopic), w.log.Subscribe(truthTopic)
	return w, nil
}

func (w *tickWriter) write(e *entry) {
	e.timestamp = w.last.timestamp
	if !e.Status.Rejected || e.State.Overdue > 0 {
		e.timestamp = max(e.timestamp, uint64(max(0, (e.State.Time+e.State.Overdue).Microseconds())))
	}
	if w.written > 0 && e.index != w.last.index+1 {
		w.log.Dropout(time.Duration(e.timestamp-w.last.timestamp) * time.Microsecond)
	}
	if now, before := &e.Status, &w.last.Status; now.Supervision != before.Supervision || now.Reason != before.Reason {
		w.log.Notice(e.timestamp, "supervisor: "+now.Supervision.Describe(now.Reason))
	}
	w.last = *e
	if e.Truth.Known {
		w.message = encodeSlots(w.message, w.truth)
		w.log.Data(w.truthID, w.message)
	}
	w.message = encodeSlots(w.message, w.tick)
	w.log.Data(w.tickID, w.message)
	w.written++
	if w.written%ticksPerSync == 0 {
		w.log.Sync()
	}
}
