package flightlog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"gonum.org/v1/gonum/spatial/r3"

	"github.com/flightctl/flightctl/controller/trajectory"
	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/textfile"
	"github.com/flightctl/flightctl/mavlink/px4"
)

const (
	maxMissionSize = 16 << 20 // bytes: ten thousand items
	missionSpeed   = 5        // m/s: the default of PX4's MPC_XY_CRUISE
	farthestItem   = 50e3     // m from home, beyond which the Earth is not flat enough
	shortestLeg    = 1        // m across the ground, that the nose is turned along
)

// planFile is the part of QGroundControl's .plan that says where to fly.
type planFile struct {
	FileType string
	Mission  struct {
		HoverSpeed          float64
		PlannedHomePosition []float64 // latitude and longitude in degrees, and m above sea level
		Items               []missionItem
	}
}

// missionItem is one MAVLink command, or a pattern such as a survey that holds its own.
type missionItem struct {
	Command    uint16
	Frame      uint8
	Params     []*float64 // nil for "unchanged"
	Coordinate []*float64 // the last three parameters, in older files

	ComplexItemType          string
	TransectStyleComplexItem struct{ Items []missionItem }
}

// param returns a parameter by MAVLink's number, or NaN.
func (item *missionItem) param(number int) float64 {
	if all := slices.Concat(item.Params, item.Coordinate); number <= len(all) && all[number-1] != nil {
		return *all[number-1]
	}
	return math.NaN()
}

// mission turns items into legs, about the planned home.
type mission struct {
	home    []float64
	speed   float64 // m/s
	legs    []trajectory.Leg
	skipped int // items that do not move the vehicle
}

func (w *waypoints) readMission(in io.Reader) error {
	text, err := textfile.ReadAll(in, maxMissionSize)
	if err != nil {
		return fmt.Errorf("%w: a plan is at most %d MB", err, maxMissionSize>>20)
	}
	var plan planFile
	switch err := json.Unmarshal(text, &plan); {
	case err != nil:
		return fmt.Errorf("this is no whole QGroundControl plan: %w", err)
	case plan.FileType != "Plan":
		return errors.New("this is JSON, but no QGroundControl plan: save its positions as CSV")
	case len(plan.Mission.Items) == 0 || len(plan.Mission.PlannedHomePosition) != 3:
		return errors.New("the plan has no mission, or no launch position")
	}
	m := mission{home: plan.Mission.PlannedHomePosition, speed: cmp.Or(max(0, plan.Mission.HoverSpeed), missionSpeed)}
	m.legs = []trajectory.Leg{{Speed: m.speed}}
	for i := range plan.Mission.Items {
		if err := m.add(&plan.Mission.Items[i]); err != nil {
			return fmt.Errorf("mission item %d: %w", i+1, err)
		}
	}
	w.geographic = true
	w.note("read as a QGroundControl plan, with its launch position where the flight starts and a stop at each corner")
	if m.skipped > 0 {
		w.note("not flown: %d of its items, which do not move the vehicle", m.skipped)
	}
	return w.follow(m.legs)
}

func (m *mission) add(item *missionItem) error {
	if item.ComplexItemType != "" {
		return m.addPattern(item)
	}
	here := m.here().To.Position
	switch command := common.MAV_CMD(item.Command); command {
	case common.MAV_CMD_NAV_WAYPOINT, common.MAV_CMD_NAV_LOITER_TIME, common.MAV_CMD_NAV_TAKEOFF, common.MAV_CMD_NAV_LAND:
		return m.addPlace(command, item)
	case common.MAV_CMD_NAV_RETURN_TO_LAUNCH:
		m.goTo(r3.Vec{Z: here.Z}, math.NaN())
		m.goTo(r3.Vec{}, math.NaN())
	case common.MAV_CMD_NAV_DELAY:
		m.wait(item.param(1))
	case common.MAV_CMD_DO_CHANGE_SPEED:
		if speed := item.param(2); speed > 0 && item.param(1) <= float64(common.SPEED_TYPE_GROUNDSPEED) {
			m.speed = speed
		}
	default:
		if command <= common.MAV_CMD_NAV_LAST || command == common.MAV_CMD_DO_JUMP {
			return fmt.Errorf("flightctl does not fly %v: use waypoints, take-off, timed loiter, land and return", command)
		}
		m.skipped++
	}
	return nil
}

func (m *mission) addPattern(item *missionItem) error {
	items := item.TransectStyleComplexItem.Items
	if len(items) == 0 {
		return fmt.Errorf("the file does not hold the waypoints of its %.40q: upload the plan to a vehicle, download it, and save that", item.ComplexItemType)
	}
	for i := range items {
		if err := m.add(&items[i]); err != nil {
			return err
		}
	}
	return nil
}

func (m *mission) addPlace(command common.MAV_CMD, item *missionItem) error {
	to, err := m.locate(item)
	if err != nil {
		return err
	}
	here, yaw := m.here().To.Position, item.param(4)*flight.Degree
	switch command {
	case common.MAV_CMD_NAV_TAKEOFF:
		m.goTo(r3.Vec{X: here.X, Y: here.Y, Z: to.Z}, math.NaN())
		m.goTo(to, yaw)
	case common.MAV_CMD_NAV_LAND:
		m.goTo(r3.Vec{X: to.X, Y: to.Y, Z: here.Z}, yaw)
		m.goTo(flight.Horizontal(to), yaw)
	case common.MAV_CMD_NAV_WAYPOINT:
		m.goTo(to, yaw)
		m.wait(item.param(1))
	default: // a loiter, whose fourth parameter is no yaw
		m.goTo(to, math.NaN())
		m.wait(item.param(1))
	}
	return nil
}

// locate returns an item's position, m north, east and down from home. What it leaves out stays as it is.
func (m *mission) locate(item *missionItem) (r3.Vec, error) {
	to, latitude, longitude, altitude := m.here().To.Position, item.param(5), item.param(6), item.param(7)
	switch frame := common.MAV_FRAME(item.Frame); frame {
	case common.MAV_FRAME_GLOBAL, common.MAV_FRAME_GLOBAL_INT:
		altitude -= m.home[2]
	case common.MAV_FRAME_GLOBAL_RELATIVE_ALT, common.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT:
	default:
		return to, fmt.Errorf("its altitude is in %v: give it relative to launch, or above sea level", frame)
	}
	if !math.IsNaN(altitude) {
		to.Z = -altitude
	}
	if !math.IsNaN(latitude+longitude) && (latitude != 0 || longitude != 0) {
		to.X = px4.EarthRadius * (latitude - m.home[0]) * flight.Degree
		to.Y = px4.EarthRadius * math.Remainder(longitude-m.home[1], 360) * flight.Degree * math.Cos(m.home[0]*flight.Degree)
	}
	if distance := flight.Length(to); distance > farthestItem {
		return to, fmt.Errorf("it is %.0f km from the launch position, and the most is %g", distance/1e3, farthestItem/1e3)
	}
	return to, nil
}

func (m *mission) here() *trajectory.Leg { return &m.legs[len(m.legs)-1] }

func (m *mission) wait(seconds float64) {
	if seconds > 0 {
		m.here().Wait += seconds
	}
}

// goTo first turns the nose: to yaw, or if that is NaN along the leg, as PX4 does.
func (m *mission) goTo(to r3.Vec, yaw float64) {
	from := m.here().To
	if way := flight.Horizontal(r3.Sub(to, from.Position)); math.IsNaN(yaw) {
		yaw = from.Yaw
		if flight.Length(way) > shortestLeg {
			yaw = math.Atan2(way.Y, way.X)
		}
	}
	m.legs = append(m.legs,
		trajectory.Leg{To: trajectory.Pose{Position: from.Position, Yaw: yaw}, Speed: m.speed},
		trajectory.Leg{To: trajectory.Pose{Position: to, Yaw: yaw}, Speed: m.speed})
}
