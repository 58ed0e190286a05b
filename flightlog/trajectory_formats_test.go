package flightlog

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flightlog/reader"
)

func mustRead(t *testing.T, text, columnMap string) *Trajectory {
	t.Helper()
	var columns *reader.ColumnMap
	var err error
	if columnMap != "" {
		if columns, err = reader.ReadColumnMap(strings.NewReader(columnMap)); err != nil {
			t.Fatal(err)
		}
	}
	tr, err := readTrajectory(strings.NewReader(text), columns)
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

func checkPose(t *testing.T, sp flight.Setpoint, position r3.Vec, yaw float64) {
	t.Helper()
	if flight.Length(r3.Sub(sp.Position, position)) > 0.002 || math.Abs(math.Remainder(sp.Yaw-yaw, 2*math.Pi)) > 0.005 {
		t.Errorf("at %.3f with yaw %.3f, want %.3f with yaw %.3f", sp.Position, sp.Yaw, position, yaw)
	}
}

// climbingLeft returns 4 s of rows, with z up, that end 1 m ahead, 2 m left and 3 m up, turned left by 1 rad.
func climbingLeft(mount flight.Rotation, row func(at float64, p r3.Vec, q flight.Rotation) string) string {
	var text strings.Builder
	for i := range 201 {
		at := float64(i) / 50
		done := (1 - math.Cos(math.Pi*at/4)) / 2
		fmt.Fprintln(&text, row(at, r3.Scale(done, r3.Vec{X: 1, Y: 2, Z: 3}), flight.FromEuler(0, 0, done).Mul(mount)))
	}
	return text.String()
}

func tumRow(at float64, p r3.Vec, q flight.Rotation) string {
	return fmt.Sprintf("%.4f %.4f %.4f %.4f %.5f %.5f %.5f %.5f", 1305031098+at, p.X, p.Y, p.Z, q.Imag, q.Jmag, q.Kmag, q.Real)
}

func eurocRow(at float64, p r3.Vec, q flight.Rotation) string {
	return fmt.Sprintf("%d,%.4f,%.4f,%.4f,%.5f,%.5f,%.5f,%.5f", 1403715524907143168+int64(at*1e9), p.X, p.Y, p.Z, q.Real, q.Imag, q.Jmag, q.Kmag)
}

func TestPosesAreFlownWithXNorthAndZUp(t *testing.T) {
	const eurocNames = "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []\n"
	level := flight.Level()
	camera := flight.Rotation{Real: 0.5, Imag: -0.5, Jmag: 0.5, Kmag: -0.5} // z forward, y down
	upright := flight.Rotation{Imag: math.Sqrt2 / 2, Kmag: math.Sqrt2 / 2}  // z forward, x up
	twice := func(at float64, p r3.Vec, q flight.Rotation) string {
		return tumRow(at, p, q) + "\n" + tumRow(at, p, q)
	}
	for name, text := range map[string]string{
		"TUM":                    "# ground truth\n# timestamp tx ty tz qx qy qz qw\n" + climbingLeft(level, tumRow),
		"TUM without a header":   climbingLeft(level, tumRow),
		"TUM with a remark":      "# from flight 7\n" + climbingLeft(level, tumRow),
		"TUM of a camera":        climbingLeft(camera, tumRow),
		"TUM with stamps twice":  climbingLeft(level, twice),
		"TUM with a wide header": "# timestamp(s) tx ty tz qx qy qz qw P11 P12\n" + climbingLeft(level, tumRow),
		"EuRoC":                  eurocNames + climbingLeft(upright, eurocRow),
		"EuRoC through pandas": "," + eurocNames + climbingLeft(level, func(at float64, p r3.Vec, q flight.Rotation) string {
			return fmt.Sprintf("%.0f,", 50*at) + eurocRow(at, p, q)
		}),
		"EuRoC without a header": climbingLeft(level, eurocRow),
	} {
		t.Run(name, func(t *testing.T) {
			tr := mustRead(t, text, "")
			checkPose(t, tr.Setpoint(tr.Duration), r3.Vec{X: 1, Y: -2, Z: -3}, -1)
			if tr.Duration.Round(time.Second) != 4*time.Second || len(tr.Notes) != 1 {
				t.Errorf("it lasts %v, with the notes %q", tr.Duration, tr.Notes)
			}
		})
	}
}

func TestAPlannersTableIsFlownThroughTheMapThatIsSuggested(t *testing.T) {
	for header, row := range map[string]func(float64, r3.Vec, flight.Rotation) string{
		"t,p_x,p_y,p_z,q_w,q_x,q_y,q_z": func(at float64, p r3.Vec, q flight.Rotation) string {
			return fmt.Sprintf("%g,%g,%g,%g,%g,%g,%g,%g", at, p.X, p.Y, p.Z, q.Real, q.Imag, q.Jmag, q.Kmag)
		},
		"yaw_deg;X [mm];Y [mm];Z [mm];time_ms": func(at float64, p r3.Vec, q flight.Rotation) string {
			return fmt.Sprintf("%.2f;%.0f;%.0f;%.0f;%.0f", q.Yaw()/flight.Degree, 1e3*p.X, 1e3*p.Y, 1e3*p.Z, 1e3*at)
		},
	} {
		text := header + "\n" + climbingLeft(flight.Level(), row)
		_, _, err := readText(text)
		if err == nil {
			t.Fatalf("%s: its frame was guessed", header)
		}
		_, suggested, _ := strings.Cut(err.Error(), "\n")
		tr := mustRead(t, text, suggested)
		checkPose(t, tr.Setpoint(tr.Duration), r3.Vec{X: 1, Y: -2, Z: -3}, -1)
	}
}

func TestAMapMayNumberItsColumns(t *testing.T) {
	const columns = `format = 3
		world = "enu"
		[columns]
		time = { from = [4] }
		position_setpoint = { from = [1, 2, 3], unit = "cm" }
		yaw_setpoint = { from = [5], unit = "deg" }`
	tr := mustRead(t, "0 0 0 0 90\n100 200 50 5 0\n", columns)
	checkPose(t, tr.Setpoint(0), r3.Vec{}, 0)
	checkPose(t, tr.Setpoint(tr.Duration), r3.Vec{X: 2, Y: 1, Z: -0.5}, math.Pi/2)
}

// polynomialRow returns a piece in which x, y, z and yaw are multiples of one polynomial.
func polynomialRow(duration float64, terms ...float64) string {
	row := fmt.Sprint(duration)
	for _, factor := range []float64{1, 2, 0.5, 0.25} {
		for _, term := range append(terms, make([]float64, polynomialTerms-len(terms))...) {
			row += fmt.Sprint(",", factor*term)
		}
	}
	return row + ",\n"
}

func TestCrazyswarmPolynomialsAreFlownExactly(t *testing.T) {
	header := "duration"
	for _, axis := range []string{"x", "y", "z", "yaw"} {
		for power := range polynomialTerms {
			header += fmt.Sprintf(",%s^%d", axis, power)
		}
	}
	// A step of minimum snap over 2 s, and a second at rest.
	rows := polynomialRow(2, 0, 0, 0, 0, 35.0/16, -84.0/32, 70.0/64, -20.0/128) + polynomialRow(1, 1)
	for _, text := range []string{header + ",\n" + rows, "# " + header + "\n" + rows, rows} {
		tr := mustRead(t, text, "")
		for _, x := range []float64{0.15, 0.5, 0.83, 1} {
			s := x * x * x * x * (35 + x*(-84+x*(70-20*x)))
			checkPose(t, tr.Setpoint(time.Duration(2e9*x)), r3.Vec{X: s, Y: -2 * s, Z: -0.5 * s}, -0.25*s)
		}
		if tr.Duration != 3*time.Second {
			t.Errorf("it lasts %v", tr.Duration)
		}
	}
}

// checkRoute requires that tr reaches each place in turn, never faster than speed.
func checkRoute(t *testing.T, tr *Trajectory, speed float64, places ...r3.Vec) {
	t.Helper()
	for at := time.Duration(0); at <= tr.Duration; at += 10 * time.Millisecond {
		sp := tr.Setpoint(at)
		if len(places) > 0 && flight.Length(r3.Sub(sp.Position, places[0])) < 0.05 {
			places = places[1:]
		}
		if flight.Length(sp.Velocity) > 1.001*speed || flight.Length(sp.Accel) > 6 {
			t.Fatalf("at %v: %+v", at, sp)
		}
	}
	if len(places) > 0 {
		t.Errorf("it never reaches %v", places[0])
	}
}

func TestWaypointsWithoutTimesAreEachReached(t *testing.T) {
	tr := mustRead(t, "sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0\n2,0,0\n2,0,0\n2,0.4,0\n0,2,-1\n0,0,0\n", "")
	checkRoute(t, tr, untimedSpeed, r3.Vec{X: 2}, r3.Vec{X: 2, Y: 0.4}, r3.Vec{Y: 2, Z: -1}, r3.Vec{})
}

func TestADensePathWithoutTimesHasNoStops(t *testing.T) {
	text := "sp_pos_x,sp_pos_y,sp_pos_z\n"
	for step := range 101 { // a grid planner's staircase
		text += fmt.Sprintf("%.1f,%.1f,0\n", float64(step/2)/10, float64((step+1)/2)/10)
	}
	if tr := mustRead(t, text, ""); tr.Duration > 12*time.Second {
		t.Errorf("10 m take %v", tr.Duration)
	}
}

func planOf(items ...string) string {
	return `{"fileType": "Plan", "mission": {"hoverSpeed": 4, "plannedHomePosition": [60, 10, 100], "items": [` + strings.Join(items, ",") + `]}}`
}

func TestAPlanIsFlownAboutItsLaunchPosition(t *testing.T) {
	const metresPerDegree = 111195
	tr := mustRead(t, planOf(
		`{"command": 22, "frame": 3, "params": [0, 0, 0, null, 60, 10, 5]}`,
		`{"command": 16, "frame": 0, "params": [3, 0, 0, null, 60.0002, 10, 108]}`,
		`{"command": 2000, "frame": 2, "params": [0, 0, 1, 0, 0, 0, 0]}`,
		`{"complexItemType": "survey", "TransectStyleComplexItem": {"Items": [
			{"command": 16, "frame": 3, "params": [0, 0, 0, 45], "coordinate": [60.0002, 10.0004, 8]}]}}`,
		`{"command": 20, "frame": 2, "params": [0, 0, 0, 0, 0, 0, 0]}`), "")
	const side = 0.0002 * metresPerDegree
	checkRoute(t, tr, 4, r3.Vec{Z: -5}, r3.Vec{X: side, Z: -8}, r3.Vec{X: side, Y: side, Z: -8}, r3.Vec{Z: -8}, r3.Vec{})
	checkPose(t, tr.Setpoint(tr.Duration), r3.Vec{}, -135*flight.Degree)
	if !tr.Geographic || !strings.Contains(strings.Join(tr.Notes, "\n"), "not flown: 1 ") {
		t.Errorf("got %+v", tr)
	}
}

func TestNoStatedUnitOrYawIsDropped(t *testing.T) {
	for name, text := range map[string]string{
		"dashes under a suffix":  positionColumns + ",sp_yaw_deg\n-,-,-,-,-\n0,0,0,0,0\n5,1.5,0,0,90\n",
		"dashes under brackets":  "time,sp_pos_x [cm],sp_pos_y,sp_pos_z,sp_yaw (deg)\ns,-,m,m,1\n0,0,0,0,0\n5,150,0,0,90\n",
		"units in a comment":     positionColumns + ",sp_yaw\n# a remark\n# s, cm, m, m, deg\n0,0,0,0,0\n5,150,0,0,90\n",
		"a plain yaw":            positionColumns + ",yaw\n0,0,0,0,0\n5,1.5,0,0,1.5708\n",
		"a heading":              positionColumns + ",Heading [°]\n0,0,0,0,0\n5,1.5,0,0,90\n",
		"a quaternion":           positionColumns + ",sp_qw,sp_qx,sp_qy,sp_qz\n0,0,0,0,1,0,0,0\n5,1.5,0,0,0.7071,0,0,0.7071\n",
		"a proven decimal comma": "time;sp_pos_x;sp_pos_y;sp_pos_z;sp_yaw\n0;0;0;0;0\n5;1,500;0;0;1,5708\n",
		"a repeated joint":       positionColumns + ",sp_yaw\n0,0,0,0,0\n2,1,0,0,1\n2,1,0,0,1\n3,1.5,0,0,1.5708\n",
	} {
		t.Run(name, func(t *testing.T) {
			tr := mustRead(t, text, "")
			checkPose(t, tr.Setpoint(tr.Duration), r3.Vec{X: 1.5}, math.Pi/2)
		})
	}
	if tr := mustRead(t, positionColumns+",bearing\n0,0,0,0,0\n5,1,0,0,1\n", ""); len(tr.Notes) != 1 || tr.Notes[0] != "not flown: bearing" {
		t.Errorf("the notes are %q", tr.Notes)
	}
}

func TestWhatIsAmbiguousIsNamed(t *testing.T) {
	const millimetres = "time,sp_pos_x [mm],sp_pos_y,sp_pos_z\n0,0,0,0\n"
	withGravity := denseRows(positionColumns+",sp_vel_x,sp_vel_y,sp_vel_z,sp_acc_x,sp_acc_y,sp_acc_z", func(float64) string { return "0,0,0,0,0,0,0,0,-9.8" })
	for text, want := range map[string]string{
		millimetres + "8,\"1,500\",0,0\n":                         `line 3: sp_pos_x is "1,500"`,
		millimetres + "8,\"1,500\",0,0\n9.5,0,0,0\n":              "thousands separators",
		strings.ReplaceAll(millimetres+"8,1.500,0,0\n", ",", ";"): `line 3: sp_pos_x is "1.500"`,
		positionColumns + ",sp_yaw_deg\ns,m,m,m,rad\n0,0,0,0,0\n": `is in "deg", and also in "rad"`,
		positionColumns + "\ns,deg,m,m\n0,0,0,0\n":                `sp_pos_x is in "deg"`,
		"time [h],sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0,0\n":          `time is in "h"`,
		"t,sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0,0\n9,1,0,0\n":        "lacks time",
		positionColumns + ",yaw\n0,0,0,0,0\n5,1,0,0,90\n":         "looks like degrees",
		"sp_pos_x,sp_pos_y,sp_pos_z,yaw\n0,0,0,0\n1,0,0,90\n":     "looks like degrees",
		"sp_pos_x,sp_pos_y,sp_pos_z\n0,0,0\n1e7,0,0\n":            "over 24 hours",
		"time,x,y,z,qw,qx,qy,qz\n0,0,0,0,1,0,0,0\n":               "--columns",
		"# time x y z qw qx qy qz\n0 0 0 0 1 0 0 0\n":             "--columns",
		"0,0,1\n0,1,1\n": "from = [1, 2, 3]",
		"0 0 0 0 0.1 0.2 0.3 0\n1 1 0 0 0.1 0.2 0.3 0\n": "as TUM poses: line 1: its quaternion",
		"#DIV/0!,0,0,0,0,0,0,1\n1,1,0,0,0,0,0,1\n":       "line 1: column_1",
		"1 0 0 0 0 1 0 0 0 0 1 0\n":                      "KITTI",
		polynomialRow(1, 0) + polynomialRow(1, 1):        "line 2: the piece starts",
		polynomialRow(1e9, 0):                            "the duration is",
		"QGC WPL 110\n0\t1\t0\t16\n":                     "save it as a .plan",
		`{"fileType": "Plan", "mission": {`:              "no whole QGroundControl plan",
		planOf(`{"command": 177}`):                       "MAV_CMD_DO_JUMP",
		planOf(`{"command": 16, "frame": 10}`):           "TERRAIN",
		planOf(`{"complexItemType": "StructureScan"}`):   "StructureScan",
		"PK\x03\x04": "save it as CSV",
		withGravity:  "without gravity",
	} {
		if _, _, err := readText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.120q: got %v, want %q", text, err, want)
		}
	}
}
