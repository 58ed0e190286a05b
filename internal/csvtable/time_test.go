package csvtable

import (
	"io"
	"strings"
	"testing"
	"time"
)

func TestTimesAsPeopleWriteThem(t *testing.T) {
	const unix = 1700000000 * time.Second
	for text, want := range map[string][2]time.Duration{
		"2023-11-14 22:13:20.000|2023-11-14 22:13:20.004":     {unix, 4 * time.Millisecond},
		"2023-11-14T23:13:20+01:00|2023-11-14T22:13:21Z":      {unix, time.Second},
		"2023/11/14 23:59:59,5|2023/11/15 00:00:00,5":         {unix + 6399500*time.Millisecond, time.Second},
		"01/02/2024 11:59:59 PM|02/02/2024 12:00:01 AM":       {day - time.Second, 2 * time.Second},
		"14-Nov-2023 00:00:01.5|14-Nov-2023 00:00:02":         {1500 * time.Millisecond, 500 * time.Millisecond},
		"Tue, 14 Nov 2023 00:00:01|Tue, 14 Nov 2023 00:00:02": {time.Second, time.Second},
		"23:59:59.996|00:00:00.000":                           {day - 4*time.Millisecond, 4 * time.Millisecond},
		"59:59.9|00:00.1":                                     {time.Hour - 100*time.Millisecond, 200 * time.Millisecond},
		"0 days 00:00:00.004000|1 days 00:00:00.004000":       {4 * time.Millisecond, day},
		"0.5 sec|504ms": {500 * time.Millisecond, 4 * time.Millisecond},
		"1403636579758555392 ns|1403636579758555393 ns": {1403636579758555392, 1},
	} {
		table, err := Open(strings.NewReader("time;x\n"+strings.ReplaceAll(text, "|", ";\n")+";\n"), func(cells []string) (int, error) {
			if len(cells) < 2 {
				return 0, io.EOF
			}
			return 1, nil
		})
		var got [2]time.Duration
		for i := 0; i < 2 && err == nil; i++ {
			cells, _ := table.Next()
			got[i], err = table.Time(cells, 0, time.Second)
		}
		if got[1] -= got[0]; err != nil || got != want {
			t.Errorf("%s: a start and step of %v, want %v: %v", text, got, want, err)
		}
	}
}
