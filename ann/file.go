package ann

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/flightctl/flightctl/internal/textfile"
)

const (
	fileFormat  = "flightctl-network"
	fileVersion = 1
	// maxFileBytes is more than Save writes for any network within MaxParameters.
	maxFileBytes = 64 << 20
)

// fileHeader is the part of a weight file that every version has.
type fileHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type weightFile struct {
	fileHeader
	Sizes    []int       `json:"sizes"`
	Output   Activation  `json:"output"`
	Loss     Loss        `json:"loss"`
	Layers   []fileLayer `json:"layers"`
	Checksum uint32      `json:"checksum"`
}

type fileLayer struct {
	Weights []float64 `json:"weights"`
	Biases  []float64 `json:"biases"`
}

// checksum covers the values and not their spelling, so that a file may be
// reformatted but a changed digit is caught.
func (f *weightFile) checksum() uint32 {
	hash := crc32.NewIEEE()
	fmt.Fprintln(hash, f.Sizes, f.Output, f.Loss)
	for _, l := range f.Layers {
		for _, values := range [][]float64{l.Weights, l.Biases} {
			for _, v := range values {
				fmt.Fprintln(hash, math.Float64bits(v+0)) // adding 0 turns −0 into 0, as some JSON tools do
			}
		}
	}
	return hash.Sum32()
}

// Save writes the network as versioned JSON, from which [Load] restores every
// weight exactly.
func (n *Network) Save(w io.Writer) error {
	f := weightFile{
		fileHeader: fileHeader{Format: fileFormat, Version: fileVersion},
		Sizes:      n.Sizes(),
		Output:     n.last().activation,
		Loss:       n.loss,
	}
	for _, l := range n.layers {
		f.Layers = append(f.Layers, fileLayer{Weights: l.weights, Biases: l.biases})
	}
	f.Checksum = f.checksum()
	if err := json.NewEncoder(w).Encode(f); err != nil {
		return fmt.Errorf("ann: saving weights: %w", err)
	}
	return nil
}

// Load reads r to its end, at most 64 MiB, and returns the network that
// [Network.Save] wrote there. A file that is cut short, altered or of another
// kind gives an error that wraps [ErrFormat].
func Load(r io.Reader) (*Network, error) {
	data, err := textfile.ReadAll(r, maxFileBytes)
	if errors.Is(err, textfile.ErrTooLong) {
		return nil, fmt.Errorf("%w: larger than %d MiB", ErrFormat, maxFileBytes>>20)
	} else if err != nil {
		return nil, fmt.Errorf("ann: loading weights: %w", err)
	}
	n, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFormat, err)
	}
	return n, nil
}

func decode(data []byte) (*Network, error) {
	var f weightFile
	if err := json.Unmarshal(data, &f.fileHeader); err != nil {
		return nil, err
	}
	if f.Format != fileFormat {
		return nil, fmt.Errorf("format is %.40q, want %q", f.Format, fileFormat)
	}
	if f.Version != fileVersion {
		return nil, fmt.Errorf("version is %d, and this release reads version %d", f.Version, fileVersion)
	}
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, err
	}
	if sum := f.checksum(); sum != f.Checksum {
		return nil, fmt.Errorf("checksum is %d, but the contents give %d: it changed after it was saved; restore a copy", f.Checksum, sum)
	}
	return f.network()
}

func (f *weightFile) network() (*Network, error) {
	n, err := New(Config{Sizes: f.Sizes, Output: f.Output, Loss: f.Loss})
	if err != nil {
		return nil, err
	}
	if len(f.Layers) != len(n.layers) {
		return nil, fmt.Errorf("%d layers, but the sizes call for %d", len(f.Layers), len(n.layers))
	}
	for i, l := range f.Layers {
		if err := n.layers[i].set(l.Weights, l.Biases); err != nil {
			return nil, fmt.Errorf("layer %d: %w", i, err)
		}
	}
	return n, nil
}
