package reader

import (
	"io"
	"math"
	"slices"
	"time"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/record"
	"github.com/flightctl/flightctl/internal/ulog"
	"github.com/flightctl/flightctl/mavlink"
)

// ulogSource turns the records of a ULog into samples.
type ulogSource struct {
	in       *ulog.Reader
	out      *Reader
	sorted   *ulog.Interleaver       // if set, it stands in for in
	topics   []topicDecoder          // by index
	ranks    [flight.SignalCount]int // of the best source of each signal so far; 0 before any
	previous [flight.SignalCount]Value
	escs     *ulog.Topic // that reports the rotors' speeds
	resets   float64
	corrupt  int           // ticks of our own that fail their checksum
	now      time.Duration // of the last record used, for those that have no stamp
	release  string
	commit   string
}

type topicDecoder struct {
	known  bool
	decode func(*ulog.Record) // nil for a topic that is not used
}

// newULogSource reads stream. File is the same bytes, or nil if they can only be read in order.
func newULogSource(stream io.Reader, file io.ReaderAt, out *Reader) (*ulogSource, error) {
	in, err := ulog.NewReader(stream)
	if err != nil {
		return nil, err
	}
	u := &ulogSource{in: in, out: out, now: micros(in.Start)}
	out.timeline.opened = u.now
	if file != nil {
		u.sorted = ulog.Interleave(in, file, func(topic *ulog.Topic) bool {
			return rotorDecoders[topic.Name] != nil || slices.ContainsFunc(px4Sources, func(p px4Source) bool { return p.topic == topic.Name })
		}, record.TickTopic)
	}
	return u, nil
}

func (u *ulogSource) next() (*ulog.Record, error) {
	if u.sorted != nil {
		return u.sorted.Next()
	}
	return u.in.Next()
}

func (u *ulogSource) advance() error {
	for {
		rec, err := u.next()
		if err != nil {
			return err
		}
		if rec.Kind != ulog.Data {
			u.describe(rec)
			return nil
		}
		for len(u.topics) <= rec.Topic.Index {
			u.topics = append(u.topics, topicDecoder{})
		}
		topic := &u.topics[rec.Topic.Index]
		if !topic.known {
			*topic = topicDecoder{true, u.decoder(rec.Topic)}
		}
		if topic.decode != nil {
			u.now = micros(rec.Time)
			topic.decode(rec)
			return nil
		}
	}
}

// describe takes in a record other than data.
func (u *ulogSource) describe(rec *ulog.Record) {
	info := &u.out.info
	switch rec.Kind {
	case ulog.Restart:
		u.out.timeline.finish()
		*u = ulogSource{in: u.in, out: u.out, corrupt: u.corrupt, now: micros(rec.Time)}
		u.out.timeline.opened = u.now
	case ulog.Text:
		u.out.message(micros(rec.Time), int(rec.Level), string(rec.Data))
	case ulog.Dropout:
		info.Dropouts, info.Dropped = info.Dropouts+1, info.Dropped+micros(rec.Time)
	case ulog.Parameter:
		if value, ok := rec.Number(); ok && !math.IsNaN(value-value) {
			u.out.parameter(u.now, rec.Key, value)
			if rec.Key == "MAV_TYPE" && info.Vehicle == 0 {
				info.Vehicle = Vehicle(value)
			}
		}
	case ulog.Info:
		u.identify(rec)
	}
}

func (u *ulogSource) identify(rec *ulog.Record) {
	info := &u.out.info
	switch rec.Key {
	case "sys_name":
		info.System = clipped(string(rec.Data))
	case "ver_hw":
		info.Hardware = clipped(string(rec.Data))
	case "ver_sw":
		u.commit = clipped(string(rec.Data))
		info.Firmware = firmware(u.release, u.commit)
	case "ver_sw_release":
		if version, ok := rec.Number(); ok {
			u.release = releaseName(uint32(version))
			info.Firmware = firmware(u.release, u.commit)
		}
	}
}

// releaseName spells a version, which ULog packs as MAVLink does.
func releaseName(packed uint32) string {
	if packed == 0 {
		return ""
	}
	return "v" + mavlink.Version(packed).String()
}

func firmware(release, commit string) string {
	const (
		hashLength = 40 // digits
		shortHash  = 8
	)
	if len(commit) == hashLength {
		commit = commit[:shortHash]
	}
	if release == "" || commit == "" {
		return release + commit
	}
	return release + " (" + commit + ")"
}

// decoder returns what turns a topic's data into samples, or nil if it has none.
func (u *ulogSource) decoder(topic *ulog.Topic) func(*ulog.Record) {
	stamp, timed := topic.Field("timestamp")
	if !timed || stamp.Type != ulog.Uint64 {
		return nil
	}
	if topic.Name == record.TickTopic {
		return u.tickDecoder(topic)
	}
	if decoder := rotorDecoders[topic.Name]; decoder != nil {
		return decoder(u, topic)
	}
	return u.px4Decoder(topic)
}

// emit passes on a sample of a record, unless the damage after the record reaches into it.
func (u *ulogSource) emit(rec *ulog.Record, s *Sample, origin string) {
	previous := &u.previous[s.Signal]
	if rec.Suspect && !s.looksIntact(previous) {
		return
	}
	*previous = s.Value
	u.out.emit(s, origin)
}

// looksIntact is stricter than possible. Overwritten bytes read as zero, as NaN
// or as a number of any magnitude, which a live signal seldom becomes at once.
func (s *Sample) looksIntact(previous *Value) bool {
	for i, v := range s.Value {
		was := previous[i]
		same := v == was || math.IsNaN(v) && math.IsNaN(was)
		if live := math.Abs(v) > 1e-9 && math.Abs(v-was) < 2+math.Abs(was)/2; !same && !live {
			return false
		}
	}
	if s.Signal == flight.SignalAttitude || s.Signal == flight.SignalAttitudeSetpoint {
		return math.Abs(s.Rotation().Norm()-1) < 1e-4
	}
	return s.Signal.Possible(s.Value[:])
}

func (u *ulogSource) faults() []string {
	d := u.in.Damage
	faults := damageFaults(d.Places, d.Bytes, d.First, d.Cut)
	if u.corrupt > 0 {
		faults = append(faults, "left out "+count(u.corrupt, "tick")+" with a wrong checksum")
	}
	return faults
}
