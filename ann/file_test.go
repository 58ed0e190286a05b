package ann

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func saved(n *Network) string {
	var file strings.Builder
	if err := n.Save(&file); err != nil {
		panic(err)
	}
	return file.String()
}

func xorFile() string { return string(must(os.ReadFile("testdata/xor-v1.json"))) }

func TestLoadRestoresWhatWasSaved(t *testing.T) {
	forRandomNetworks(t, func(n *Network, _ []Sample) error {
		loaded, err := Load(strings.NewReader(saved(n)))
		if err == nil && !reflect.DeepEqual(loaded, n) {
			return errors.New("the loaded network differs")
		}
		return err
	})
}

func TestLoadReadsVersion1HoweverItIsLaidOut(t *testing.T) {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(xorFile()), "", "\t"); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{xorFile(), "\uFEFF" + strings.ReplaceAll(indented.String(), "\n", "\r\n")} {
		n := must(Load(strings.NewReader(file)))
		for i := range 4 {
			a, b := i/2, i%2
			if got := must(n.Classify([]float64{float64(a), float64(b)})); got != a^b {
				t.Errorf("%d xor %d = %d", a, b, got)
			}
		}
	}
}

func TestChecksumIgnoresTheSignOfZero(t *testing.T) {
	file := saved(withLogits(t, LinearUnits, []float64{math.Copysign(0, -1)}))
	must(Load(strings.NewReader(strings.Replace(file, "[-0]", "[0]", 1))))
}

func TestLoadNamesTheDamage(t *testing.T) {
	// resealed makes a wrong file whose checksum is right.
	resealed := func(edit func(*weightFile)) string {
		var f weightFile
		if err := json.Unmarshal([]byte(xorFile()), &f); err != nil {
			t.Fatal(err)
		}
		edit(&f)
		f.Checksum = f.checksum()
		return string(must(json.Marshal(f)))
	}
	for cause, file := range map[string]string{
		"unexpected end":   xorFile()[:100],
		"after top-level":  xorFile() + xorFile(),
		"format is":        `{"name": "x500"}`,
		"version is 2":     `{"format": "flightctl-network", "version": 2, "layers": "anything"}`,
		"1e999":            strings.Replace(xorFile(), `"biases":[`, `"biases":[1e999,`, 1),
		"checksum":         strings.Replace(xorFile(), "sigmoid", "linear", 1),
		"1 layers":         resealed(func(f *weightFile) { f.Layers = f.Layers[:1] }),
		"biases has 0":     resealed(func(f *weightFile) { f.Layers[1].Biases = nil }),
		"at most 1048576":  resealed(func(f *weightFile) { f.Sizes[1] = 1 << 30 }),
		`output is "relu"`: resealed(func(f *weightFile) { f.Output = "relu" }),
	} {
		if _, err := Load(strings.NewReader(file)); !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want ErrFormat and %q", err, cause)
		}
	}
}

func TestNoFlippedBitLoadsAsAnotherNetwork(t *testing.T) {
	file := []byte(xorFile())
	want := must(Load(bytes.NewReader(file)))
	for bit := range 8 * len(file) {
		damaged := slices.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		if got, err := Load(bytes.NewReader(damaged)); err == nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("loaded %s", damaged)
		}
	}
}

func TestLoadStopsReadingAtTheLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 64 MiB")
	}
	if _, err := Load(rand.NewChaCha8([32]byte{})); !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestIOErrorsReachTheCaller(t *testing.T) {
	if _, err := Load(iotest.ErrReader(os.ErrPermission)); !errors.Is(err, os.ErrPermission) {
		t.Errorf("Load: got %v", err)
	}
	r, w := io.Pipe()
	r.Close()
	if err := withLogits(t, LinearUnits, []float64{0}).Save(w); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Save: got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(xorFile())
	f.Fuzz(func(t *testing.T, file string) {
		n, err := Load(strings.NewReader(file))
		if err != nil {
			return
		}
		if again := must(Load(strings.NewReader(saved(n)))); !reflect.DeepEqual(again, n) {
			t.Error("saving changed the network")
		}
	})
}
