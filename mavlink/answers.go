package mavlink

import (
	"fmt"
	"math"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
)

// answers holds the autopilot's replies until those who asked look for them.
type answers struct {
	results    map[common.MAV_CMD]common.MAV_RESULT
	parameters map[string]float64 // only those asked for; NaN until answered
	firmware   string
	texts      texts
}

func newAnswers() answers {
	return answers{results: map[common.MAV_CMD]common.MAV_RESULT{}, parameters: map[string]float64{}}
}

func (a *answers) note(msg message.Message, system uint8) {
	switch m := msg.(type) {
	case *common.MessageCommandAck:
		if forUs(m.TargetSystem, m.TargetComponent, system) && m.Result != common.MAV_RESULT_IN_PROGRESS {
			a.results[m.Command] = m.Result
		}
	case *common.MessageParamValue:
		if _, asked := a.parameters[m.ParamId]; asked {
			a.parameters[m.ParamId] = parameterValue(m)
		}
	case *common.MessageAutopilotVersion:
		a.firmware = firmwareName(m.FlightSwVersion)
	case *common.MessageStatustext:
		a.texts.add(m)
	}
}

// parameterValue undoes PX4's habit of sending an integer's bytes in the float.
func parameterValue(m *common.MessageParamValue) float64 {
	if m.ParamType == common.MAV_PARAM_TYPE_REAL32 {
		return float64(m.ParamValue)
	}
	return float64(int32(math.Float32bits(m.ParamValue)))
}

func firmwareName(version uint32) string {
	stage := ""
	if kind := uint8(version); kind != math.MaxUint8 {
		stage = [...]string{"-dev", "-alpha", "-beta", "-rc"}[kind/64]
	}
	return fmt.Sprintf("%d.%d.%d%s", uint8(version>>24), uint8(version>>16), uint8(version>>8), stage)
}
