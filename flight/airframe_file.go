package flight

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/internal/textfile"
)

// AirframeFormat is the version of the airframe file that this release writes.
const AirframeFormat = 3

const maxAirframeBytes = 64 << 10

//go:embed airframes/*.toml
var builtIn embed.FS

// AirframeNames lists the built-in airframes.
func AirframeNames() []string { return []string{"x500", "crazyflie", "sih", "hexa", "racer"} }

// BuiltIn returns the named built-in airframe.
func BuiltIn(name string) (Airframe, error) {
	text, err := builtIn.ReadFile("airframes/" + name + ".toml")
	if err != nil {
		return Airframe{}, fmt.Errorf("no built-in airframe is called %q: choose from %s", name, strings.Join(AirframeNames(), ", "))
	}
	return ParseAirframe(text)
}

// LoadAirframe returns the built-in airframe of that name, or else reads that file.
func LoadAirframe(nameOrPath string) (Airframe, error) {
	if slices.Contains(AirframeNames(), nameOrPath) {
		return BuiltIn(nameOrPath)
	}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) {
		return Airframe{}, fmt.Errorf("airframe %q is neither a file nor built in: give a file's path, or one of %s",
			nameOrPath, strings.Join(AirframeNames(), ", "))
	} else if err != nil {
		return Airframe{}, fmt.Errorf("airframe: %w", err)
	}
	defer file.Close()
	a, err := readAirframe(file)
	if err != nil {
		return Airframe{}, fmt.Errorf("airframe %s: %w", nameOrPath, err)
	}
	return a, nil
}

// ParseAirframe reads an airframe file of at most 64 KiB, and derives what it
// leaves out. It refuses an unknown or missing key and an impossible value.
func ParseAirframe(text []byte) (Airframe, error) { return readAirframe(bytes.NewReader(text)) }

func readAirframe(r io.Reader) (Airframe, error) {
	text, err := textfile.ReadAll(r, maxAirframeBytes)
	if errors.Is(err, textfile.ErrTooLong) {
		return Airframe{}, errors.New("it is over 64 KiB, so it is no airframe file; `flightctl airframe x500` prints one")
	} else if err != nil {
		return Airframe{}, err
	}
	a, err := decodeAirframe(text)
	if err != nil {
		return Airframe{}, withLine(err, text)
	}
	return a, nil
}

func decodeAirframe(text []byte) (Airframe, error) {
	document, err := readDocument(text)
	if err != nil {
		return Airframe{}, err
	}
	given, err := checkKeys(document)
	if err != nil {
		return Airframe{}, err
	}
	if text, err = toml.Marshal(document); err != nil {
		return Airframe{}, err
	}
	// Each default depends on what the file gives before it, so the file is laid over them in turn.
	a := Airframe{Aero: Aero{Wind: 5}, Loop: Loop{Delay: DefaultPeriod.Seconds()}, Autopilot: DefaultAutopilot()}
	for _, derive := range []func(){func() {}, a.DeriveLoops} {
		derive()
		if err := a.overlay(text); err != nil {
			return Airframe{}, err
		}
	}
	// A vehicle with no drag would make every simulated flight, and all tuning, look better than it is.
	if !slices.ContainsFunc(keysOf(reflect.ValueOf(a.Aero), "aero."), func(k schemaKey) bool { return given[k.name] && k.name != "aero.wind_m_s" }) {
		if err := a.Validate(); err != nil {
			return Airframe{}, err
		}
		a.DeriveAero()
	}
	return a, a.Validate()
}

// DeriveAero scales the x500's aerodynamics: a rotor's forces with the mass, and lengths with the arm.
func (a *Airframe) DeriveAero() {
	r := &a.Rotors
	perMass := a.Mass / (float64(r.Count) * r.MaxSpeed * a.HoverSpeed())
	const x500Arm = 0.246 // m
	size := r.Arm() / x500Arm
	a.Aero = Aero{
		RotorDrag: 0.12 * perMass, AxialDrag: 0.179 * perMass, EdgeLift: 0.006 * perMass, Flapping: 0.006 * perMass * size,
		BodyDrag:       AxesOf(r3.Scale(size*size, r3.Vec{X: 0.025, Y: 0.025, Z: 0.035})),
		PressureCentre: Axes{0, 0, -0.01 * size},
		Wind:           a.Aero.Wind,
	}
}

// DeriveLoops sets what a file may leave out of [loop], from the rest of a.
func (a *Airframe) DeriveLoops() {
	a.Loop.RateGain, a.Loop.RateLag = a.DefaultRateLoop()
}

// Marshal returns a as a commented airframe file that holds every value.
func (a *Airframe) Marshal() ([]byte, error) {
	return toml.Marshal(a.stored())
}

// Template is [Airframe.Marshal] for a file to be edited. Values that would be
// derived anyway are commented out, so that they follow the edits.
func (a *Airframe) Template() ([]byte, error) {
	derived := *a
	derived.DeriveLoops()
	blank := *a
	blank.Loop.RateGain, blank.Loop.RateLag = Axes{}, Axes{}

	// The three files match line for line. A line is derivable if it differs in the blank one.
	var lines [3][][]byte
	for i, version := range []*Airframe{a, &derived, &blank} {
		text, err := version.Marshal()
		if err != nil {
			return nil, err
		}
		lines[i] = slices.Collect(bytes.Lines(text))
	}
	var text []byte
	for i, line := range lines[0] {
		if bytes.Equal(line, lines[1][i]) && !bytes.Equal(line, lines[2][i]) {
			text = append(text, "# "...)
		}
		text = append(text, line...)
	}
	return text, nil
}
