package mavlink

import (
	"context"
	"sync/atomic"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
)

// Origin asks where on Earth the autopilot's local frame has its origin. It returns
// [ErrUnconfirmed] if it has none. It takes the link's tap while it waits.
func (l *Link) Origin(ctx context.Context) (Fix, error) {
	id := IDOf[common.MessageGpsGlobalOrigin]()
	var answer atomic.Pointer[common.MessageGpsGlobalOrigin]
	l.Tap(func(f Frame) {
		if f.ID() != id {
			return
		}
		if m, ok := f.Message().(*common.MessageGpsGlobalOrigin); ok {
			answer.Store(m)
		}
	})
	defer l.Tap(nil)
	if err := l.ask(ctx, func() { l.Request(id) }, func() bool { return answer.Load() != nil }); err != nil {
		return Fix{}, err
	}
	m := answer.Load()
	return Fix{LatitudeDeg: float64(m.Latitude) / 1e7, LongitudeDeg: float64(m.Longitude) / 1e7, Altitude: float64(m.Altitude) / 1e3}, nil
}
