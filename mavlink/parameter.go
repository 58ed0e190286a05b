package mavlink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

const (
	// parameterBatch fits the buffers of an autopilot's serial port, which drops what does not.
	parameterBatch = 8
	// losslessAttempts is enough to show that a parameter does not exist, on a link that has lost nothing.
	losslessAttempts = 2
)

// Parameters reads the named parameters. Those that the autopilot does not have
// are left out. It returns [ErrUnconfirmed] if the autopilot answers nothing.
func (l *Link) Parameters(ctx context.Context, names ...string) (map[string]float64, error) {
	peer := l.Peer()
	read := func(name string) {
		l.SendMessage(&common.MessageParamRequestRead{TargetSystem: peer.System, TargetComponent: peer.Component, ParamId: name, ParamIndex: -1})
	}
	answers, err := l.exchangeParameters(ctx, names, read, func(*common.MessageParamValue) bool { return true })
	values := map[string]float64{}
	for name, answer := range answers {
		values[name] = ParameterValue(answer)
	}
	return values, err
}

// SetParameters changes parameters, and returns once the autopilot has shown each
// new value. If it lacks any of them, none is changed.
func (l *Link) SetParameters(ctx context.Context, values map[string]float64) error {
	names, peer := slices.Sorted(maps.Keys(values)), l.Peer()
	if _, err := l.Parameters(ctx, names...); err != nil {
		return err
	}
	settings, err := l.settings(values, peer)
	if err != nil {
		return err
	}
	taken, err := l.exchangeParameters(ctx, names, func(name string) { l.SendMessage(settings[name]) }, func(m *common.MessageParamValue) bool {
		return math.Float32bits(m.ParamValue) == math.Float32bits(settings[m.ParamId].ParamValue)
	})
	names = slices.DeleteFunc(names, func(name string) bool { return taken[name] != nil })
	if err == nil && len(names) > 0 {
		return fmt.Errorf("%w the new value of %s", ErrUnconfirmed, strings.Join(names, ", "))
	}
	return err
}

// settings returns the messages that set values, whose parameters have just been read for their types.
func (l *Link) settings(values map[string]float64, peer Peer) (map[string]*common.MessageParamSet, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	settings := map[string]*common.MessageParamSet{}
	for name, value := range values {
		now := l.answers.parameters[name]
		if now == nil {
			return nil, fmt.Errorf("the autopilot has no parameter %s", name)
		}
		wire := float32(value)
		if now.ParamType != common.MAV_PARAM_TYPE_REAL32 {
			wire = math.Float32frombits(uint32(int32(math.Round(value))))
		}
		settings[name] = &common.MessageParamSet{
			TargetSystem: peer.System, TargetComponent: peer.Component, ParamId: name, ParamValue: wire, ParamType: now.ParamType,
		}
	}
	return settings, nil
}

// exchangeParameters sends a request for each name until it has a good answer,
// or it is clear that none will come.
func (l *Link) exchangeParameters(
	ctx context.Context, names []string, request func(string), good func(*common.MessageParamValue) bool,
) (map[string]*common.MessageParamValue, error) {
	l.mu.Lock()
	for _, name := range names {
		l.answers.parameters[name] = nil
	}
	l.mu.Unlock()

	answers, open := map[string]*common.MessageParamValue{}, slices.Clone(names)
	for attempt, lossy := 0, false; len(open) > 0 && (attempt < losslessAttempts || lossy && attempt < Attempts); attempt++ {
		for batch := range slices.Chunk(open, parameterBatch) {
			for _, name := range batch {
				request(name)
			}
			if err := l.syncParameters(ctx); err != nil {
				return answers, err
			}
		}
		l.mu.Lock()
		open = slices.DeleteFunc(open, func(name string) bool {
			answer := l.answers.parameters[name]
			if answer == nil || !good(answer) {
				return false
			}
			answers[name], l.answers.lossy = answer, l.answers.lossy || attempt > 0
			return true
		})
		lossy = l.answers.lossy
		l.mu.Unlock()
	}
	return answers, nil
}

// syncParameters returns once the requests before it have been answered, if they ever will
// be. PX4 says nothing of a name that it lacks, but it answers in order, and
// always has a first parameter.
func (l *Link) syncParameters(ctx context.Context) error {
	l.mu.Lock()
	before, peer := l.answers.parameterSyncs, l.peer
	l.mu.Unlock()
	first := &common.MessageParamRequestRead{TargetSystem: peer.System, TargetComponent: peer.Component}
	err := l.ask(ctx, func() { l.SendMessage(first) }, func() bool { return l.answers.parameterSyncs > before })
	if errors.Is(err, ErrUnconfirmed) {
		return fmt.Errorf("%w any request about its parameters", err)
	}
	return err
}

// ParameterValue reads PX4's bytewise encoding, which sends an integer's bytes in the float.
func ParameterValue(m *common.MessageParamValue) float64 {
	if m.ParamType == common.MAV_PARAM_TYPE_REAL32 {
		return float64(m.ParamValue)
	}
	return float64(int32(math.Float32bits(m.ParamValue)))
}
