package mission

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flightctl/flightctl/flight"
	"github.com/flightctl/flightctl/internal/schema"
)

// What a trajectory file may hold.
const (
	maxLine     = 64 << 10
	maxRows     = 200_000
	maxDuration = time.Hour
)

// LoadPlan reads a plan from a CSV file of setpoints. Its first row becomes the
// start, in time and in position, and its north stays north.
func LoadPlan(path string) (Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return Plan{}, fmt.Errorf("cannot read the trajectory: %w", err)
	}
	defer file.Close()
	plan, err := readPlan(file)
	if err != nil {
		return Plan{}, fmt.Errorf("the trajectory %q: %w", path, err)
	}
	return plan, nil
}

func readPlan(r io.Reader) (Plan, error) {
	lines := csv.NewReader(&boundedLines{r: transform.NewReader(r, unicode.BOMOverride(transform.Nop))})
	lines.TrimLeadingSpace, lines.ReuseRecord = true, true
	cells, err := lines.Read()
	if errors.Is(err, io.EOF) {
		return Plan{}, errors.New("it is empty")
	} else if err != nil {
		return Plan{}, err
	}
	header, err := schema.Bind(cells)
	if err != nil {
		return Plan{}, err
	}
	if err := header.RequireSetpoint(); err != nil {
		return Plan{}, fmt.Errorf("%w, separated by commas", err)
	}

	var points waypoints
	for {
		if cells, err = lines.Read(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Plan{}, err
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			continue // spreadsheets save their empty rows as commas
		}
		if points, err = addRow(points, header, cells); err != nil {
			line, _ := lines.FieldPos(0)
			return Plan{}, fmt.Errorf("line %d: %w", line, err)
		}
	}
	if len(points) < 2 {
		return Plan{}, errors.New("it needs at least two rows of setpoints")
	}
	points.complete()
	return Plan{Setpoint: points.at, Duration: points[len(points)-1].time, Compass: true}, nil
}

func addRow(points waypoints, header *schema.Header, cells []string) (waypoints, error) {
	var row schema.Row
	if err := header.Parse(cells, &row); err != nil {
		return nil, err
	}
	at, badTime := row.Time()
	sp, badSetpoint := row.Setpoint()
	if err := cmp.Or(badTime, badSetpoint); err != nil {
		return nil, err
	}
	point := waypoint{time: at, Setpoint: sp, paced: row.Has(schema.SetVelocity, 3)}
	if sp.Hold == flight.HoldAttitude {
		point.paced = row.Has(schema.SetRate, 3)
	}
	if len(points) == 0 {
		return waypoints{point}, nil
	}
	last := &points[len(points)-1]
	switch {
	case len(points) == maxRows:
		return nil, fmt.Errorf("there are more than %d rows: thin them out, since the path between rows is smooth", maxRows)
	case at <= last.time:
		return nil, errors.New("the time does not advance")
	case at-points[0].time > maxDuration:
		return nil, fmt.Errorf("the flight lasts more than %v: the time must be in seconds", maxDuration)
	case sp.Hold != last.Hold:
		return nil, errors.New("attitude and position setpoints are mixed: keep to one kind")
	}
	return append(points, point), last.reaches(&point)
}

// boundedLines fails on a line longer than maxLine, which a CSV reader would hold whole.
type boundedLines struct {
	r      io.Reader
	length int
}

func (b *boundedLines) Read(p []byte) (int, error) {
	n, err := b.r.Read(p)
	for _, c := range p[:n] {
		if b.length++; c == '\n' {
			b.length = 0
		} else if b.length > maxLine {
			return 0, fmt.Errorf("a line is longer than %d KiB", maxLine>>10)
		}
	}
	return n, err
}
