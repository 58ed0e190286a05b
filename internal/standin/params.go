package standin

import (
	"maps"
	"math"
	"slices"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// PX4's defaults for the parameters that a companion computer asks about. Only
// the receiver's delay differs, since this estimator allows for none.
var (
	floatParams = map[string]float64{
		"MC_ROLLRATE_P": 0.15, "MC_ROLLRATE_I": 0.2, "MC_ROLLRATE_D": 0.003, "MC_ROLLRATE_K": 1, "MC_ROLLRATE_FF": 0,
		"MC_PITCHRATE_P": 0.15, "MC_PITCHRATE_I": 0.2, "MC_PITCHRATE_D": 0.003, "MC_PITCHRATE_K": 1, "MC_PITCHRATE_FF": 0,
		"MC_YAWRATE_P": 0.2, "MC_YAWRATE_I": 0.1, "MC_YAWRATE_D": 0, "MC_YAWRATE_K": 1, "MC_YAWRATE_FF": 0,
		"MC_ROLL_P": 4, "MC_PITCH_P": 4, "MC_YAW_P": 2.8, "MC_YAW_TQ_CUTOFF": 2,
		"MC_ROLLRATE_MAX": 220, "MC_PITCHRATE_MAX": 220, "MC_YAWRATE_MAX": 200,
		"MPC_THR_HOVER": 0.5, "MPC_THR_MIN": 0.12, "MPC_THR_MAX": 1, "MPC_MANTHR_MIN": 0.08, "THR_MDL_FAC": 0,
		"MPC_LAND_SPEED": 0.7, "MIS_TAKEOFF_ALT": 2.5, "IMU_GYRO_CUTOFF": 40, "IMU_DGYRO_CUTOFF": 20,
		"COM_OF_LOSS_T": 1, "COM_DISARM_LAND": 2, "COM_DISARM_PRFLT": 10, "COM_SPOOLUP_TIME": 1,
	}
	intParams = map[string]float64{
		"SYS_HITL": 0, "SYS_AUTOSTART": 4001, "MAV_SYS_ID": 1, "MAV_TYPE": 2, "MAV_FWDEXTSP": 1,
		"MAV_0_RATE": 1200, "MAV_1_RATE": 0, "MAV_2_RATE": 0, "MAV_0_CONFIG": 101, "MAV_1_CONFIG": 0, "MAV_2_CONFIG": 0,
		"COM_RC_OVERRIDE": 1, "COM_RC_IN_MODE": 3, "COM_OBL_RC_ACT": 0, "COM_RCL_EXCEPT": 0, "NAV_DLL_ACT": 0, "NAV_RCL_ACT": 2,
		"RC_MAP_FLTMODE": 0, "RC_MAP_OFFB_SW": 0, "RC_MAP_KILL_SW": 0, "RC_MAP_FLTM_BTN": 0,
		"SENS_GPS0_DELAY": 0, "MC_AIRMODE": 0, "CA_ROTOR_COUNT": 4, "IMU_GYRO_RATEMAX": 400,
	}
)

func newParams(cfg Config) map[string]float64 {
	params := maps.Clone(floatParams)
	maps.Copy(params, intParams)
	params["MAV_SYS_ID"], params["MAV_TYPE"] = float64(cfg.SystemID), float64(cfg.Type)
	if cfg.HITL {
		params["SYS_HITL"] = 1
	}
	maps.Copy(params, cfg.Params)
	return params
}

// sendParam is silent about a parameter that does not exist. An integer travels
// as its own four bytes, not as the nearest float.
func (v *Vehicle) sendParam(name string) {
	value, ok := v.params[name]
	if !ok {
		return
	}
	names := v.paramNames()
	m := &common.MessageParamValue{
		ParamId: name, ParamValue: float32(value), ParamType: common.MAV_PARAM_TYPE_REAL32,
		ParamCount: uint16(len(names)), ParamIndex: uint16(slices.Index(names, name)),
	}
	if _, isInt := intParams[name]; isInt {
		m.ParamValue, m.ParamType = math.Float32frombits(uint32(int32(value))), common.MAV_PARAM_TYPE_INT32
	}
	v.send(m)
}

func (v *Vehicle) setParam(m *common.MessageParamSet) {
	if _, ok := v.params[m.ParamId]; !ok {
		return
	}
	v.params[m.ParamId] = float64(m.ParamValue)
	if _, isInt := intParams[m.ParamId]; isInt {
		v.params[m.ParamId] = float64(int32(math.Float32bits(m.ParamValue)))
	}
	v.ParamSets++
	v.sendParam(m.ParamId)
}

func (v *Vehicle) paramNames() []string { return slices.Sorted(maps.Keys(v.params)) }
