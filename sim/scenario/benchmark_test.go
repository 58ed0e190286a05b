package scenario

import (
	"encoding/json"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flightctl/flightctl/controller/law/adaptive"
)

func TestBenchmarkDoesNotDependOnTheCores(t *testing.T) {
	b := Benchmark{Airframe: builtIn(t, "x500"), Laws: Entrants("pd", "indi", "adaptive"), Seeds: 3}
	for _, s := range Standard()[4:6] {
		b.Scenarios = append(b.Scenarios, s.WithDuration(2*time.Second))
	}
	var done, total int
	b.Progress = func(d, n int) { done, total = d, n }
	var texts []string
	for _, cores := range []int{1, 7} {
		before := runtime.GOMAXPROCS(cores)
		c, err := b.Run(t.Context())
		runtime.GOMAXPROCS(before)
		if err != nil {
			t.Fatal(err)
		}
		text, err := json.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	if texts[0] != texts[1] || done != 18 || total != 18 {
		t.Errorf("after %d of %d flights:\n%s\n%s", done, total, texts[0], texts[1])
	}
}

// madeUp compares results with the errors that errorOf gives. A negative one is a crash.
func madeUp(b Benchmark, errorOf func(scenario, law string, seed int) float64) *Comparison {
	b.FirstSeed, b.Scenarios = FirstSeed, Standard()[:5]
	results := make([][][]Result, len(b.Scenarios))
	for i, s := range b.Scenarios {
		results[i] = make([][]Result, len(b.Laws))
		for j, law := range b.Laws {
			for seed := range b.Seeds {
				e := errorOf(s.Name, law.name(), seed)
				results[i][j] = append(results[i][j], Result{Seed: FirstSeed + uint64(seed), AttitudeDeg: Figure(e), Crashed: e < 0, Activity: 1})
			}
		}
	}
	return b.compare(results)
}

func TestRatiosTakeTheBestRivalInEachScenario(t *testing.T) {
	laws := append(Entrants("pid", "indi", "adaptive"), Entrant{Law: "adaptive", Ablation: adaptive.NoHiddenLayer})
	c := madeUp(Benchmark{Laws: laws, Seeds: 4}, func(scenario, law string, seed int) float64 {
		e := map[string]float64{"pid": 32, "indi": 2, "adaptive": 1, "no-hidden-layer": 1.25}[law]
		if scenario == "agile" && law == "indi" {
			e = 64
		}
		return e * float64(1+seed)
	})
	agile, group := c.Ratios[2], c.Ratios[5]
	if c.Subject != "adaptive" || agile.Over != "pid" || c.Ratios[0].Over != "indi" || group.Scope != "five attitude scenarios" {
		t.Fatalf("got %+v", c.Ratios)
	}
	wantFigure(t, "agile's ratio", agile.Mean, 1.0/32)
	wantFigure(t, "the group's ratio", group.Mean, math.Pow(2, -9.0/5))
	wantFigure(t, "its upper bound, with paired seeds", group.High, float64(group.Mean))
	wantFigure(t, "the ablation's ratio", c.Ablations[5].Mean, 0.8)
	// The errors are 1, 2, 3 and 4, and Student's t for three degrees of freedom is 3.182446.
	wantFigure(t, "the interval", c.Cell("level", "adaptive").Error.High, 2.5+3.182446*math.Sqrt(5.0/12))
}

func TestCrashesAreCountedAndNeverDropped(t *testing.T) {
	c := madeUp(Benchmark{Laws: Entrants("pid", "adaptive"), Seeds: 4}, func(scenario, law string, seed int) float64 {
		if scenario == "payload" && (seed == 0 || seed == 2 && law == "adaptive") {
			return -1
		}
		return 2
	})
	cell := c.Cell("payload", "adaptive")
	if cell.Crashes != 2 || !slices.Equal(cell.OnlyCrashes, []uint64{103}) {
		t.Errorf("got %+v", cell)
	}
	wantFigure(t, "the mean", cell.Error.Mean, 36)
	if r := c.Ratios[3]; r.Low >= r.Mean || r.High <= r.Mean {
		t.Errorf("the ratio's interval is %+v", r)
	}
	if text := c.String(); !strings.Contains(text, "where pid survived\npayload  adaptive  103\n") || !strings.Contains(text, "36.0 ± 62.5") {
		t.Errorf("got:\n%s", text)
	}
}

func TestDelayMarginIsTheLastDelaySurvived(t *testing.T) {
	if testing.Short() {
		t.Skip("flies some thirty flights")
	}
	cfg := configOf(t, "attitude", "pd")
	var done, total int
	c, err := Benchmark{
		Airframe: cfg.Controller.Airframe, Laws: Entrants("pd", "pid"), Scenarios: []Scenario{cfg.Scenario}, Seeds: 1,
		DelayMargins: true, Progress: func(d, n int) { done, total = d, n },
		Change: func(*Config) {}, // so that it flies the airframe's own defaults, as the flights below do
	}.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	cfg.Delay = time.Duration(c.Margins[0].Survives) * time.Millisecond
	at := mustFly(t, cfg)
	cfg.Delay += delayStep
	if beyond := mustFly(t, cfg); at.Crashed || !beyond.Crashed || done != total {
		t.Errorf("at the margin of %v ms: %s; beyond it: %s; progress %d of %d", c.Margins[0].Survives, at.Outcome, beyond.Outcome, done, total)
	}
	if pid := c.Margins[1]; c.Margins[0].BeatsPD.Known() || pid.BeatsPD.Known() != (pid.Errors[0] < c.Margins[0].Errors[0]) || pid.BeatsPD > pid.Survives {
		t.Errorf("got %+v", c.Margins)
	}
}

func TestBenchmarkRefusals(t *testing.T) {
	for want, b := range map[string]Benchmark{
		"tuned on seeds 1 to 20": {FirstSeed: 20},
		"a name of its own":      {Laws: Entrants("pd", "pd")},
		"no law is called":       {Laws: Entrants("lqr")},
		"needs a reference":      {Scenarios: []Scenario{{Name: "empty"}}},
		"needs a law":            {Laws: []Entrant{}},
	} {
		b.Airframe = builtIn(t, "x500")
		if _, err := b.Run(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
