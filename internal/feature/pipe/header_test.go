package pipe

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	stateColumns = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z"
	fullColumns  = stateColumns + ",sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust"
)

func decodeOne(header, text string) (flight.State, flight.Setpoint, error) {
	d, err := newDecoder(&line{text: header})
	if err != nil {
		return flight.State{}, flight.Setpoint{}, err
	}
	s, err := d.decode(&line{text: text})
	if err == nil {
		d.stamp(&s, false)
	}
	return s.state, s.setpoint, errors.Join(err, s.fault)
}

func TestColumnsInAnyOrder(t *testing.T) {
	state, sp, err := decodeOne("\ufeffsp_pos_z,sp_pos_y,sp_pos_x,note,Pos Z,pos_x,pos_y,vel_x,vel_y,airborne,sp_yaw,"+stateColumns, "-3,2,1,hi,-5,,,,,1,0.5, 1.004,0,0,0,1,7,8,9")
	wantState := flight.State{
		Time: 1004 * time.Millisecond, Attitude: flight.Rotation{Kmag: 1}, Rate: r3.Vec{X: 7, Y: 8, Z: 9},
		Position: r3.Vec{Z: -5}, Airborne: true, Valid: flight.HasHeight | flight.HasAirborne,
	}
	want := flight.Setpoint{Hold: flight.HoldPosition, Attitude: flight.Level(), Position: r3.Vec{X: 1, Y: 2, Z: -3}, Yaw: 0.5}
	if !errors.Is(err, errNoPosition) || state != wantState || sp != want {
		t.Errorf("%+v, %+v, %v", state, sp, err)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{stateColumns, "", "no setpoint"},
		{fullColumns + ",accel_x", "", "lacks accel_y, accel_z"},
		{fullColumns + ",QW", "", "qw twice"},
		{fullColumns, "0,1,0,0,0", "5 values"},
		{fullColumns, "0,1,0,0,0,nan,0,0,1,0,0,0,9", "gyro_x"},
		{fullColumns, "0,1,0,0,0,0,,0,1,0,0,0,9", "gyro_y is empty"},
		{fullColumns, "0,2,0,0,0,0,0,0,1,0,0,0,9", "unit length"},
		{fullColumns, "1e18,1,0,0,0,0,0,0,1,0,0,0,9", "seconds"},
		{fullColumns, "0,1,0,0,0,0,0,0,1,0,0,0,-9", "thrust"},
		{fullColumns + ",airborne", "0,1,0,0,0,0,0,0,1,0,0,0,9,2", "not 0 or 1"},
	} {
		if _, _, err := decodeOne(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s / %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestReply(t *testing.T) {
	if got, want := answerHeader(6), "time,motor1,motor2,motor3,motor4,motor5,motor6,thrust,torque_x,torque_y,torque_z\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
