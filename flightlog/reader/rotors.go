package reader

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/ulog"
)

// firstMotorFunction is PX4's number for motor 1, in its outputs' parameters and its ESC reports.
const firstMotorFunction = 101

// rotorDecoders holds the decoder of each PX4 topic that has a value for each rotor.
var rotorDecoders = map[string]func(*ulogSource, *ulog.Topic) func(*ulog.Record){
	"actuator_motors": (*ulogSource).motorsDecoder, "actuator_outputs": (*ulogSource).outputsDecoder, "esc_status": (*ulogSource).speedsDecoder,
}

// elements returns the fields that a format such as "output[%d]" names, from the first up to a number.
func elements(topic *ulog.Topic, format string, most int) (fields []ulog.Field) {
	for i := range most {
		field, ok := topic.Field(fmt.Sprintf(format, i))
		if !ok {
			break
		}
		fields = append(fields, field)
	}
	return fields
}

func (u *ulogSource) motorsDecoder(topic *ulog.Topic) func(*ulog.Record) {
	fields := elements(topic, "control[%d]", flight.MaxRotors)
	if topic.Instance > 0 || len(fields) == 0 {
		return nil
	}
	// Some releases leave the motors that a vehicle lacks at zero.
	if rotors := int(u.out.info.Parameters["CA_ROTOR_COUNT"]); rotors > 0 {
		fields = fields[:min(rotors, len(fields))]
	}
	return func(rec *ulog.Record) {
		s := Sample{Time: u.now, Signal: flight.SignalMotors, Value: noRotors}
		for i, field := range fields {
			s.Value[i] = field.Float(rec.Data)
		}
		u.emit(rec, &s, topic.Name)
	}
}

func (u *ulogSource) outputsDecoder(topic *ulog.Topic) func(*ulog.Record) {
	fields := elements(topic, "output[%d]", maxChannels)
	channels, driver := make([]float64, len(fields)), topic.Name
	if topic.Instance > 0 {
		driver += fmt.Sprint("/", topic.Instance)
	}
	return func(rec *ulog.Record) {
		for i, field := range fields {
			channels[i] = field.Float(rec.Data)
		}
		if motors, ok := u.out.drivers.pick(driver, channels, &u.out.info); ok {
			u.emit(rec, &Sample{Time: u.now, Signal: flight.SignalOutputs, Value: motors}, driver)
		}
	}
}

// speedsDecoder reads the first ESC driver that reports a turning rotor: without telemetry, they all report zero.
func (u *ulogSource) speedsDecoder(topic *ulog.Topic) func(*ulog.Record) {
	speeds, functions := elements(topic, "esc[%d].esc_rpm", flight.MaxRotors), elements(topic, "esc[%d].actuator_function", flight.MaxRotors)
	count, counted := topic.Field("esc_count")
	if !counted {
		return nil
	}
	return func(rec *ulog.Record) {
		s := Sample{Time: u.now, Signal: flight.SignalRotorSpeeds, Value: noRotors}
		for i, speed := range speeds[:max(0, min(len(speeds), int(count.Int(rec.Data))))] {
			rotor := i
			if i < len(functions) && functions[i].Int(rec.Data) != 0 {
				rotor = int(functions[i].Int(rec.Data)) - firstMotorFunction
			}
			if rotor < 0 || rotor >= flight.MaxRotors {
				continue
			}
			s.Value[rotor] = math.Abs(speed.Float(rec.Data)) * units["rad/s"]["rpm"]
			if u.escs == nil && s.Value[rotor] > 0 {
				u.escs = topic
			}
		}
		if u.escs == topic {
			u.emit(rec, &s, topic.Name)
		}
	}
}

// maxChannels is the most outputs that a driver has.
const maxChannels = 16

// motorFinder finds the motors among an autopilot's outputs, which may be on any driver, such as MAIN or AUX, and on any of its channels.
type motorFinder struct {
	last     map[string][]float64 // by driver
	driver   string               // that has the motors; empty until it is found
	channels []int                // by motor

	wirings    [][]int // the channel of each motor, as each driver's parameters give it
	parameters int     // that there were when those were read
}

// missed reports whether outputs were logged, and the motors not found among them.
func (f *motorFinder) missed() bool { return f.last != nil && f.driver == "" }

// pick returns the motors' outputs, if they are among those of a driver.
func (f *motorFinder) pick(driver string, outputs []float64, info *Info) (Value, bool) {
	if f.driver == "" {
		f.search(driver, outputs, info)
	}
	motors := noRotors
	if driver != f.driver || slices.Max(f.channels) >= len(outputs) {
		return motors, false
	}
	for motor, channel := range f.channels {
		motors[motor] = outputs[channel]
	}
	return motors, true
}

// search waits for a sample in which every motor changes, as they do on arming and all through a flight.
func (f *motorFinder) search(driver string, outputs []float64, info *Info) {
	if f.last == nil {
		f.last = map[string][]float64{}
	}
	before := f.last[driver]
	f.last[driver] = slices.Clone(outputs)
	moved := func(channel int) bool {
		return channel < min(len(before), len(outputs)) && math.Abs(outputs[channel]-before[channel]) > 0
	}
	if len(info.Parameters) != f.parameters {
		f.wirings, f.parameters = wiringsOf(info.Parameters), len(info.Parameters)
	}
	candidates := f.wirings
	if len(candidates) == 0 {
		candidates = guessWiring(before, moved, info.Vehicle.rotors())
	}
	for _, channels := range candidates {
		if !slices.ContainsFunc(channels, func(channel int) bool { return !moved(channel) }) {
			f.driver, f.channels = driver, channels
			return
		}
	}
}

// guessWiring returns the channels that at least so many motors may be on, the likeliest first.
func guessWiring(before []float64, moved func(channel int) bool, rotors int) (wirings [][]int) {
	var channels []int
	for channel := range before {
		if moved(channel) {
			channels = append(channels, channel)
		}
	}
	// Motors are wired side by side, so a servo that happens to move is passed over.
	for from := 0; from+rotors <= len(channels); from++ {
		to := from + rotors
		if channels[to-1]-channels[from] != rotors-1 {
			continue
		}
		// A vehicle may have more than its type says. Until it is armed, they all have one value.
		for to < min(len(channels), from+flight.MaxRotors) && channels[to] == channels[to-1]+1 && before[channels[to]] == before[channels[from]] {
			to++
		}
		wirings = append(wirings, channels[from:to])
	}
	if len(channels) >= rotors {
		wirings = append(wirings, channels[:rotors])
	}
	return wirings
}

// outputFunction matches PX4's and ArduPilot's parameters for what a driver's channel does.
var outputFunction = regexp.MustCompile(`^(?:(\w+)_FUNC(\d+)|SERVO(\d+)_FUNCTION)$`)

// wiringsOf returns the channel of each motor, for each driver that the parameters give four motors or more.
func wiringsOf(parameters map[string]float64) (wirings [][]int) {
	const firstArduPilotMotor = 33
	drivers := map[string]map[int]int{}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		parts := outputFunction.FindStringSubmatch(name)
		if parts == nil {
			continue
		}
		motor := int(parameters[name]) - firstMotorFunction
		if parts[3] != "" {
			motor = int(parameters[name]) - firstArduPilotMotor
		}
		if drivers[parts[1]] == nil {
			drivers[parts[1]] = map[int]int{}
		}
		drivers[parts[1]][motor], _ = strconv.Atoi(parts[2] + parts[3]) // zero, and so unused, if absurd
	}
	for _, driver := range slices.Sorted(maps.Keys(drivers)) {
		var channels []int
		for motor := 0; motor < flight.MaxRotors && drivers[driver][motor] > 0; motor++ {
			channels = append(channels, drivers[driver][motor]-1)
		}
		if len(channels) >= flight.MinRotors {
			wirings = append(wirings, channels)
		}
	}
	return wirings
}
