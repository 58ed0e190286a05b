package report

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// inspection runs in the page.
const inspection = `(() => {
	const plots = [...document.querySelectorAll("svg")];
	const inside = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1 && a.top >= b.top - 1 && a.bottom <= b.bottom + 1;
	return {
		Heading: document.querySelector("h1").textContent,
		Plots: plots.filter(s => s.getBoundingClientRect().height > 50 && s.querySelector("path")).length,
		Active: document.querySelectorAll("script, img, link, iframe, object").length,
		Fetched: performance.getEntriesByType("resource").length,
		Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
		VerdictFirst: document.querySelector(".verdict").getBoundingClientRect().bottom < plots[0].getBoundingClientRect().top,
		Cut: plots.flatMap(s => [...s.querySelectorAll("text")].filter(t => t.textContent.trim() &&
			!inside(t.getBoundingClientRect(), s.getBoundingClientRect())).map(t => t.textContent)),
	};
})()`

type inspected struct {
	Heading                          string
	Plots, Active, Fetched, Overflow int
	VerdictFirst                     bool
	Cut                              []string
}

func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil || testing.Short() {
		t.Skip("needs chromium on PATH, and no -short")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // as root, Chromium starts no other way
	}
	limited, stopClock := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(stopClock)
	allocator, stopBrowser := chromedp.NewExecAllocator(limited, options...)
	t.Cleanup(stopBrowser)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	return tab
}

func TestABrowserShowsEveryPlotAndRunsNothing(t *testing.T) {
	tab := startBrowser(t)
	var laws []*Flight
	for _, law := range []string{"pid", "indi", "adaptive"} {
		laws = append(laws, noisyFlight(header(law), 6*time.Second, 4*time.Millisecond, nil))
	}
	for name, p := range map[string]*Page{"flight": Flights(laws[2]), "comparison": Flights(laws...), "markup": markedUpPage()} {
		path := filepath.Join(t.TempDir(), name+".html")
		if err := os.WriteFile(path, []byte(render(t, p, path)), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := chromedp.Do(tab, chromedp.Navigate((&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String())); err != nil {
			t.Fatal(err)
		}
		got, err := chromedp.Run(tab, chromedp.Evaluate[inspected](inspection))
		if err != nil {
			t.Fatal(err)
		}
		charts := 0
		for _, s := range p.Sections {
			charts += len(s.Charts)
		}
		if got.Plots != charts || got.Active+got.Fetched+got.Overflow != 0 || !got.VerdictFirst {
			t.Errorf("%s, with %d charts: %+v", name, charts, got)
		}
		if name == "markup" && !strings.HasPrefix(got.Heading, "</text></svg><script>") {
			t.Errorf("the heading reads %q", got.Heading)
		}
		if name != "markup" && len(got.Cut) > 0 {
			t.Errorf("%s: these labels are cut off: %q", name, got.Cut)
		}
	}
}
