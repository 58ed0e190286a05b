package standin

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/flight/px4loop"
)

// PX4's defaults for the parameters that a companion computer asks about, beyond
// those of its loops. Only the receiver's delay differs, since this estimator allows for none.
var (
	floatParams = map[string]float64{
		"MPC_THR_HOVER": 0.5, "MPC_MANTHR_MIN": 0.08, "MPC_LAND_SPEED": 0.7, "MIS_TAKEOFF_ALT": 2.5,
		"COM_POS_FS_EPH": 5, "COM_VEL_FS_EVH": 1, "COM_OF_LOSS_T": 1, "COM_DISARM_LAND": 2, "COM_DISARM_PRFLT": 10, "COM_SPOOLUP_TIME": 1,
	}
	intParams = map[string]float64{
		"SYS_HITL": 0, "SYS_AUTOSTART": 4001, "MAV_SYS_ID": 1, "MAV_TYPE": 2, "MAV_FWDEXTSP": 1,
		"MAV_0_RATE": 1200, "MAV_1_RATE": 0, "MAV_2_RATE": 0, "MAV_0_CONFIG": 101, "MAV_1_CONFIG": 0, "MAV_2_CONFIG": 0,
		"COM_ARMABLE": 1, "COM_RC_OVERRIDE": 1, "COM_RC_IN_MODE": 3, "COM_OBL_RC_ACT": 0, "COM_RCL_EXCEPT": 0, "NAV_DLL_ACT": 0, "SIM_GZ_EN": 0, "NAV_RCL_ACT": 2,
		"RC_MAP_FLTMODE": 0, "RC_MAP_OFFB_SW": 0, "RC_MAP_KILL_SW": 0, "RC_MAP_FLTM_BTN": 0,
		"MPC_ACC_DECOUPLE": 1, "MPC_ALT_MODE": 2, "SENS_GPS0_DELAY": 0, "MC_AIRMODE": 0, "CA_ROTOR_COUNT": 4, "IMU_GYRO_RATEMAX": 400, "IMU_INTEG_RATE": 250,
		"COM_FLTMODE1": -1, "COM_FLTMODE2": -1, "COM_FLTMODE3": -1, "COM_FLTMODE4": -1, "COM_FLTMODE5": -1, "COM_FLTMODE6": -1,
		"SER_TEL1_BAUD": 57600, "SER_TEL2_BAUD": 921600,
	}
)

const (
	outputFunction = "PWM_MAIN_FUNC"
	firstMotor     = 101 // of those functions
)

var positionFields = [3]string{"PX", "PY", "PZ"}

func rotorParam(rotor int, field string) string { return fmt.Sprintf("CA_ROTOR%d_%s", rotor, field) }

func isInt(name string) bool {
	_, listed := intParams[name]
	return listed || strings.HasPrefix(name, outputFunction)
}

// geometry returns the rotors as the parameters have them.
func (v *Vehicle) geometry() flight.Rotors {
	r := v.cfg.Airframe.Rotors
	r.Count, r.Positions, r.Spins = min(int(v.params["CA_ROTOR_COUNT"]), flight.MaxRotors), [flight.MaxRotors]flight.Axes{}, [flight.MaxRotors]float64{}
	for i := range r.Count {
		for axis, field := range positionFields {
			r.Positions[i][axis] = v.params[rotorParam(i, field)]
		}
		r.Spins[i] = math.Copysign(1, v.params[rotorParam(i, "KM")])
	}
	return r
}

func newParams(cfg Config) map[string]float64 {
	params := px4loop.Default().Parameters()
	maps.Copy(params, cfg.Airframe.Autopilot.OrDefault().Parameters(flight.MaxRotors))
	hover := params["MPC_THR_HOVER"]
	maps.Copy(params, floatParams)
	params["MPC_THR_HOVER"] = cmp.Or(hover, floatParams["MPC_THR_HOVER"])
	if cfg.Release < 16 {
		delete(params, "MC_YAW_TQ_CUTOFF")
	}
	maps.Copy(params, intParams)
	params["MAV_SYS_ID"], params["MAV_TYPE"] = float64(cfg.SystemID), float64(cfg.Type)
	rotors := &cfg.Airframe.Rotors
	params["CA_ROTOR_COUNT"] = float64(rotors.Count)
	for i, at := range rotors.Positions {
		for axis, field := range positionFields {
			params[rotorParam(i, field)] = at[axis]
		}
		params[rotorParam(i, "KM")] = 0.05 * cmp.Or(rotors.Spins[i], 1)
		params[fmt.Sprint(outputFunction, i+1)] = 0
		if i < rotors.Count {
			params[fmt.Sprint(outputFunction, i+1)] = float64(firstMotor + i)
		}
	}
	if cfg.HITL {
		params["SYS_HITL"] = 1
	}
	if cfg.Gazebo {
		maps.Copy(params, gazeboParams)
	}
	maps.Copy(params, cfg.Params)
	return params
}

// sendParam is silent about a parameter that does not exist. An integer travels
// as its own four bytes, not as the nearest float.
func (v *Vehicle) sendParam(name string) {
	value, ok := v.params[name]
	if !ok || v.uptime() < v.cfg.StartedAt {
		return
	}
	names := v.paramNames()
	m := &common.MessageParamValue{
		ParamId: name, ParamValue: float32(value), ParamType: common.MAV_PARAM_TYPE_REAL32,
		ParamCount: uint16(len(names)), ParamIndex: uint16(slices.Index(names, name)),
	}
	if isInt(name) {
		m.ParamValue, m.ParamType = math.Float32frombits(uint32(int32(value))), common.MAV_PARAM_TYPE_INT32
	}
	v.send(m)
}

func (v *Vehicle) setParam(m *common.MessageParamSet) {
	if _, ok := v.params[m.ParamId]; !ok {
		return
	}
	v.params[m.ParamId] = float64(m.ParamValue)
	if isInt(m.ParamId) {
		v.params[m.ParamId] = float64(int32(math.Float32bits(m.ParamValue)))
	}
	v.ParamSets++
	v.gains = px4loop.From(v.params)
	if !v.Armed {
		_ = v.initLoops() // a geometry that is half set flies nothing, and the last good one stands
	}
	v.sendParam(m.ParamId)
}

func (v *Vehicle) paramNames() []string { return slices.Sorted(maps.Keys(v.params)) }

// Param returns a parameter's value.
func (v *Vehicle) Param(name string) float64 { return v.params[name] }
