package schema

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/flight"
)

const (
	stateHeader = "time,qw,qx,qy,qz,gyro_x,gyro_y,gyro_z"
	fullHeader  = stateHeader + ",sp_qw,sp_qx,sp_qy,sp_qz,sp_thrust"
)

func read(header, line string) (flight.State, flight.Setpoint, error) {
	var row Row
	h, err := Bind(strings.Split(header, ","))
	if err == nil {
		err = errors.Join(h.RequireState(), h.RequireSetpoint())
	}
	if err == nil {
		err = h.Parse(strings.Split(line, ","), &row)
	}
	if err != nil {
		return flight.State{}, flight.Setpoint{}, err
	}
	state, stateErr := row.State()
	sp, err := row.Setpoint()
	return state, sp, errors.Join(stateErr, err)
}

func TestColumnsInAnyOrder(t *testing.T) {
	state, sp, err := read("\ufeffsp_pos_z,sp_pos_y,sp_pos_x,note,Pos Z,vel_x,vel_y,airborne,sp_yaw,"+stateHeader, "-3,2,1,hi,-5,,,1,0.5, 1.004,0,0,0,1,7,8,9")
	wantState := flight.State{
		Time: 1004 * time.Millisecond, Attitude: flight.Rotation{Kmag: 1}, Rate: r3.Vec{X: 7, Y: 8, Z: 9},
		Position: r3.Vec{Z: -5}, Airborne: true, Valid: flight.HasHeight | flight.HasAirborne,
	}
	want := flight.Setpoint{Hold: flight.HoldPosition, Attitude: flight.Level(), Position: r3.Vec{X: 1, Y: 2, Z: -3}, Yaw: 0.5}
	if err != nil || state != wantState || sp != want {
		t.Errorf("%+v, %+v, %v", state, sp, err)
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{stateHeader, "", "no setpoint"},
		{fullHeader + ",accel_x", "", "lacks accel_y, accel_z"},
		{fullHeader + ",QW", "", "qw twice"},
		{fullHeader, "0,1,0,0,0", "5 values"},
		{fullHeader, "0,1,0,0,0,nan,0,0,1,0,0,0,9", "gyro_x"},
		{fullHeader, "0,1,0,0,0,0,,0,1,0,0,0,9", "gyro_y is empty"},
		{fullHeader, "0,2,0,0,0,0,0,0,1,0,0,0,9", "unit length"},
		{fullHeader, "1e18,1,0,0,0,0,0,0,1,0,0,0,9", "seconds"},
		{fullHeader, "0,1,0,0,0,0,0,0,1,0,0,0,-9", "thrust"},
		{fullHeader + ",airborne", "0,1,0,0,0,0,0,0,1,0,0,0,9,2", "not 0 or 1"},
	} {
		if _, _, err := read(c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s / %s: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestReply(t *testing.T) {
	if got, want := Join(Reply(6), ","), "time,motor1,motor2,motor3,motor4,motor5,motor6,thrust,torque_x,torque_y,torque_z"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConstantsMatchTheirNames(t *testing.T) {
	got := Join([]Column{Accel, Position, Velocity, Airborne, SetAttitude, SetRate, SetAngularAccel, SetVelocity, SetAccel, SetJerk, SetYaw}, " ")
	if want := "accel_x pos_x vel_x airborne sp_qw sp_rate_x sp_angacc_x sp_vel_x sp_acc_x sp_jerk_x sp_yaw"; got != want {
		t.Errorf("got %s", got)
	}
}
