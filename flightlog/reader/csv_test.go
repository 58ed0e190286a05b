package reader

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/csvtable"
)

const csvHeader = "time,qw,qx,qy,qz,airborne,gyro_x,gyro_y,gyro_z\n"

func csvRows(start, step float64, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "%.3f,0.8,0.6,0,0,1,-0.25,1.5e-3,%.4f\n", start+step*float64(i), 1+float64(i)/7)
	}
	return text.String()
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	rows := csvRows(0, 0.01, 30)
	clean := csvHeader + rows
	want, wantInfo := mustReadAll(t, []byte(clean))
	if len(want[flight.SignalGyro]) != 30 || want[flight.SignalGyro][0].Value != (Value{-0.25, 0.0015, 1}) || wantInfo.Airborne != 290*time.Millisecond {
		t.Fatalf("the clean file gave %v, %+v", want, wantInfo)
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t"))
	for name, text := range map[string]string{
		"byte-order mark":       "\ufeff" + clean,
		"UTF-16 with tabs":      wide,
		"CRLF":                  replace("\n", "\r\n"),
		"CR":                    replace("\n", "\r"),
		"no last line ending":   strings.TrimSpace(clean),
		"semicolons":            replace(",", ";"),
		"decimal commas":        "sep=;\n" + replace(",", ";", ".", ","),
		"quoted decimal commas": regexp.MustCompile(`[^,\n]+`).ReplaceAllStringFunc(clean, func(c string) string { return `"` + strings.Replace(c, ".", ",", 1) + `"` }),
		"header case":           " Time, QW, qx ,QY,QZ,Airborne,Gyro X,gyro-y,GYRO_Z\n" + rows,
		"title and blank rows":  "Flight 7, caf\xe9 roof\n\n,,,\n" + replace("\n", "\n,,,,,,,,\n\n"),
		"comments":              "# " + csvHeader + "# calm\n" + rows,
		"trailing separators":   replace("\n", ",\n"),
		"spaces":                "% " + replace(",", "  "),
		"units in the header":   "#time [ms],qw [],qx (-),qy,qz,airborne,Gyro X (rad/s),gyro_y [rad s^-1],gyro_z\n" + csvRows(0, 10, 30),
		"a row of units":        csvHeader + "[ms],1,1,1,1,-,rad/s,rad/sec,\n" + csvRows(0, 10, 30),
		"times with a unit":     regexp.MustCompile(`(?m)^([\d.]+)`).ReplaceAllString(csvHeader+csvRows(0, 10, 30), "$1 ms"),
		"times of day":          replace("\n0.", "\n00:00:00."),
		"booleans":              replace(",1,", ",TRUE,"),
		"notes over two lines":  "note," + csvHeader + regexp.MustCompile(`(?m)^\d`).ReplaceAllString(rows, "\"a, \"\"b\"\"\nc\",$0"),
	} {
		got, info, err := readAll(t, []byte(text), Options{})
		if diff := cmp.Diff(want, got) + cmp.Diff(wantInfo, info); err != nil || diff != "" {
			t.Errorf("%s: %v %.400s", name, err, diff)
		}
	}
}

func TestCSVRefusalsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("a,", csvtable.MaxColumns+1):                    "more columns than the limit",
		csvHeader + csvRows(9, -0.01, 50):                              "sort them by time",
		"Title\ntime,qw,qx,qy,qz\n":                                    "line 2: the header lacks gyro_x, gyro_y, gyro_z",
		"time,Time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z\n":                 "names time twice",
		"sp_qw," + csvHeader:                                           "lacks sp_qx",
		csvHeader + "0,5,1,0,0,0,1,0,0,0\n":                            "line 2: it has 10 values and the header has 9",
		csvHeader + csvRows(0, 0.0001, 100):                            "save time with more digits",
		csvHeader + "s,,,,,,furlong,,\n":                               `gyro_x is in "furlong"`,
		csvHeader + "noon,1,0,0,0,1,0,0,0\n":                           `time is "noon"`,
		csvHeader + "1700000000000000,1,0,0,0,1,0,0,0\n":               "too large to be in seconds",
		csvHeader + `"1.234",1,0,0,0,1,"0,5",0,0` + "\n":               "decimal mark",
		csvHeader + strings.Repeat("0", csvtable.MaxLine+1):            "line 2 is longer than the limit",
		strings.Repeat("preamble\n", csvtable.MaxPreamble) + csvHeader: "unknown format",
	} {
		if _, _, err := readAll(t, []byte(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestCSVUnitsRowIsApplied(t *testing.T) {
	const rows = "s,,,,,,°/s,deg/s,dps\n0,1,0,0,0,1,180,90,0\n"
	if got, _ := mustReadAll(t, []byte(csvHeader+rows)); got[flight.SignalGyro][0].Value != (Value{math.Pi, math.Pi / 2}) {
		t.Errorf("got %v", got)
	}
	m, _ := ReadColumnMap(strings.NewReader(`format = 2
world = "ned"
body = "frd"
columns = { time = { from = ["time"] }, gyro = { from = ["gyro_x", "gyro_y", "gyro_z"], unit = "rad/s" } }`))
	if _, _, err := readAll(t, []byte(csvHeader+rows), Options{Columns: m}); err == nil || !strings.Contains(err.Error(), "the file says that gyro_x is in °/s") {
		t.Errorf("against a column map: %v", err)
	}
}

func TestCSVRepeatsAreNoSamples(t *testing.T) {
	text := "time,gyro_x,gyro_y,gyro_z,throttle,thrust\n"
	for i := range 1000 {
		text += fmt.Sprintf("%g,0,0,%g,%g,20\n", float64(i)/100, float64(i-i/99)/1000, float64(i/5)/1000)
	}
	_, info := mustReadAll(t, []byte(text))
	// The gyro repeats by chance, the throttle is logged more slowly, and the thrust is constant.
	for signal, want := range map[flight.Signal]float64{flight.SignalGyro: 100, flight.SignalThrottle: 20, flight.SignalThrust: 100} {
		if got := info.Signals[signal]; math.Abs(got.Rate/want-1) > 0.03 || got.Stored != 1000 {
			t.Errorf("%s: %+v, want %g Hz", signal, got, want)
		}
	}
}

func TestCSVCutAtAnyByte(t *testing.T) {
	text := csvHeader + csvRows(0, 0.01, 30)
	for size := len(text) - 150; size < len(text); size++ {
		got, info := mustReadAll(t, []byte(text[:size]))
		whole := text[size] == '\n' || text[size-1] == '\n'
		if want := strings.Count(text[:size+1], "\n") - 1; len(got[flight.SignalGyro]) != want || len(info.Warnings) != int(flag(!whole)) {
			t.Fatalf("cut at %d: %d rows, want %d; warnings %q", size, len(got[flight.SignalGyro]), want, info.Warnings)
		}
	}
}

func TestCSVFaultsInTheMiddle(t *testing.T) {
	for name, c := range map[string]struct {
		middle, rest       string
		segments, warnings int
	}{
		"noise":        {"\x00\x00\"\xff,7\n1,2\n", csvRows(1, 0.01, 100), 1, 1},
		"formula":      {"#DIV/0!,1,0,0,0,1,0,0,0\n", csvRows(1, 0.01, 100), 1, 1},
		"stray stamp":  {csvRows(5000, 0, 1), csvRows(1, 0.01, 100), 1, 1},
		"impossible":   {"0.995,9,9,9,9,1,inf,0,0\n", csvRows(1, 0.01, 100), 1, 1},
		"no values":    {"0.995,NaN,NaN,NaN,NaN,,,,\n", csvRows(1, 0.01, 100), 1, 0},
		"joined files": {csvHeader, csvRows(0, 0.01, 100), 2, 0},
	} {
		got, info := mustReadAll(t, []byte(csvHeader+csvRows(0, 0.01, 100)+c.middle+c.rest))
		if len(got[flight.SignalAttitude]) != 200 || len(info.Segments) != c.segments || len(info.Warnings) != c.warnings || info.Duration > 2*time.Second {
			t.Errorf("%s: %d attitudes over %v in %v, warnings %q", name, len(got[flight.SignalAttitude]), info.Duration, info.Segments, info.Warnings)
		}
	}
}

func TestCSVInMillisecondsIsPointedOut(t *testing.T) {
	for _, step := range []float64{4, 20, 20000} {
		got, info := mustReadAll(t, []byte(csvHeader+csvRows(0, step, 100)))
		if len(got[flight.SignalAttitude]) != 100 || len(info.Warnings) != 1 || !strings.Contains(info.Warnings[0], "not in seconds") {
			t.Errorf("step %g: %d attitudes, warnings %q", step, len(got[flight.SignalAttitude]), info.Warnings)
		}
	}
}

func TestCSVJudgesAirborneFromThrust(t *testing.T) {
	_, info := mustReadAll(t, []byte("time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z,thrust\n0,1,0,0,0,0,0,0,0\n0.1,1,0,0,0,0,0,0,20\n0.3,1,0,0,0,0,0,0,20\n"))
	if info.Airborne != 200*time.Millisecond || info.AirborneBy != "thrust" {
		t.Errorf("%v by %q", info.Airborne, info.AirborneBy)
	}
}

const enuMap = `format = 1
world = "enu"
body = "flu"
[columns]
time = { from = ["Stamp"], unit = "ms" }
attitude = { from = ["x", "y", "z", "w"], scalar_last = true }
attitude_setpoint = { from = ["r", "p", "h"], unit = "deg" }
gyro = { from = ["r", "p", "h"], unit = "deg/s" }
position = { from = ["e", "n", "u"], unit = "cm" }
airborne = { from = ["u"], above = 10 }
`

func TestColumnMapConvertsUnitsAndFrames(t *testing.T) {
	m, err := ReadColumnMap(strings.NewReader("\ufeff" + enuMap))
	if err != nil {
		t.Fatal(err)
	}
	// Level and facing east, and told to roll right, lower the nose and face north.
	got, _, err := readAll(t, []byte("stamp,x,y,z,w,r,p,h,e,n,u\n1500,0,0,0,1,10,20,90,100,200,300\n1510,0,0,0,1,0,0,0,,,5\n"), Options{Columns: m})
	if err != nil {
		t.Fatal(err)
	}
	const degree = flight.Degree
	for signal, want := range map[flight.Signal]flight.Rotation{
		flight.SignalAttitude: flight.FromEuler(0, 0, 90*degree), flight.SignalAttitudeSetpoint: flight.FromEuler(10*degree, -20*degree, 0),
	} {
		if s := got[signal][0]; s.Rotation().To(want).Angle() > 1e-9 || s.Time != 1500*time.Millisecond {
			t.Errorf("%s is %v, want %v", signal, s, want)
		}
	}
	values := []Value{got[flight.SignalGyro][0].Value, got[flight.SignalPosition][0].Value, got[flight.SignalPosition][1].Value, got[flight.SignalAirborne][0].Value, got[flight.SignalAirborne][1].Value}
	want := []Value{{10 * degree, -20 * degree, -90 * degree}, {2, 1, -3}, {math.NaN(), math.NaN(), -0.05}, {1}, {0}}
	if diff := cmp.Diff(want, values, cmpopts.EquateNaNs(), cmpopts.EquateApprox(0, 1e-12)); diff != "" {
		t.Error(diff)
	}
	if _, _, err := readAll(t, []byte("stamp,x,y,z,w,r,p,h,e,n\n"), Options{Columns: m}); err == nil || !strings.Contains(err.Error(), `lacks "u"`) {
		t.Errorf("a missing column gave %v", err)
	}
}

func TestColumnMapCannotNameTheBlankAfterTheLastColumn(t *testing.T) {
	m, err := ReadColumnMap(strings.NewReader(strings.Replace(enuMap, `"Stamp"`, `""`, 1)))
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = readAll(t, []byte("x,y,z,w,r,p,h,e,n,u,\n0,0,0,1,0,0,0,0,0,0\n"), Options{Columns: m})
	if err == nil || !strings.Contains(err.Error(), `lacks ""`) {
		t.Errorf("got %v", err)
	}
}

func TestColumnMapRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{"format = 1", "format = 4", "its format is 4"},
		{"format = 1", "", "format is missing"},
		{"format = 1", `format = "1"`, "line 1 has a value of the wrong kind"},
		{`["Stamp"]`, `"Stamp"`, "from and scale are lists"},
		{`unit = "deg/s"`, `unit = "deg/s", scale = 0.5`, "from and scale are lists"},
		{`world = "enu"`, "# in \xb0/s, as Windows saves it", "world is missing: choose from enu, ned, nwu"},
		{`, unit = "deg/s"`, "", "choose from deg/s"},
		{`"cm"`, `"deg"`, "choose from cm"},
		{"gyro =", "giro =", "giro"},
		{"scalar_last", "scalarlast", "line 6"},
		{`"e", "n", `, "", "needs 3"},
		{"[columns]", "[columns", "line 4"},
	} {
		if _, err := ReadColumnMap(strings.NewReader(strings.Replace(enuMap, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q for %q: got %v, want %q", c[1], c[0], err, c[2])
		}
	}
}

func FuzzCSV(f *testing.F) {
	f.Add([]byte(csvHeader + csvRows(9, 0.01, 4) + csvRows(0, 1, 4)))
	f.Add([]byte("title\r\ntime;qw;qx;qy;qz;gyro_x;gyro_y;gyro_z;segment;thrust\r\n0,5;1;0;0;0;\"0\";0;0;1;2\r\n"))
	f.Fuzz(checkAnyInput)
}

func FuzzColumnMap(f *testing.F) {
	f.Add([]byte(enuMap))
	f.Fuzz(func(t *testing.T, text []byte) {
		if m, err := ReadColumnMap(bytes.NewReader(text)); err == nil {
			_, _, _ = readAll(t, []byte("stamp,x,y,z,w,r,p,h,e,n,u\n1,0,0,0,1,1,2,3,4,5,6\n"), Options{Columns: m})
		}
	})
}
