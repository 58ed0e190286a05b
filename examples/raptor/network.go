package main

import (
	"archive/tar"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"

	"gonum.org/v1/gonum/floats"
)

// The network is a dense layer with ReLU, a GRU, and a linear dense layer.
const (
	inputs  = 22
	width   = 16
	outputs = 4
	gates   = 3 // reset, update and new, as in PyTorch

	maxCheckpoint = 16 << 20 // bytes; the published one has 150 kB
)

// checkpoint holds the tensors of an RLtools archive, by their folders.
type checkpoint map[string][]float64

func readCheckpoint(name string) (checkpoint, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tensors, archive := checkpoint{}, tar.NewReader(io.LimitReader(file, maxCheckpoint))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return tensors, nil
		}
		var data []byte
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(archive, maxCheckpoint))
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a whole tar archive of at most 16 MiB: %w", name, err)
		}
		if path.Base(header.Name) == "data" {
			values := make([]float64, len(data)/4)
			for i := range values {
				values[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
			}
			tensors[path.Dir(header.Name)] = values
		}
	}
}

// affine is a matrix, by rows, and a bias.
type affine struct{ weights, biases []float64 }

func (a *affine) apply(out, in []float64) {
	for row, bias := range a.biases {
		out[row] = bias + floats.Dot(a.weights[row*len(in):][:len(in)], in)
	}
}

// memory is the GRU's state.
type memory [width]float64

// network is read-only, so flights can share it.
type network struct {
	first, fromInput, fromMemory, last affine
	initial                            memory
}

func newNetwork(c checkpoint) (*network, error) {
	var err error
	tensor := func(name string, size int) []float64 {
		values := c["actor/layers/"+name+"/parameters"]
		if len(values) != size && err == nil {
			err = fmt.Errorf("the checkpoint is not RAPTOR's: tensor %s has %d values, not %d", name, len(values), size)
		}
		return values
	}
	layer := func(number, suffix string, in, out int) affine {
		return affine{tensor(number+"/weights"+suffix, in*out), tensor(number+"/biases"+suffix, out)}
	}
	n := &network{
		first: layer("0", "", inputs, width), last: layer("2", "", width, outputs),
		fromInput: layer("1", "_input", width, gates*width), fromMemory: layer("1", "_hidden", width, gates*width),
	}
	copy(n.initial[:], tensor("1/initial_hidden_state", width))
	return n, err
}

// step returns the action, before it is clipped, and the next memory.
func (n *network) step(observation *[inputs]float64, m memory) (action [outputs]float64, next memory) {
	var features [width]float64
	n.first.apply(features[:], observation[:])
	for i, x := range features {
		features[i] = max(0, x)
	}
	var x, h [gates * width]float64
	n.fromInput.apply(x[:], features[:])
	n.fromMemory.apply(h[:], m[:])
	for i := range next {
		reset, update := sigmoid(x[i]+h[i]), sigmoid(x[width+i]+h[width+i])
		next[i] = update*m[i] + (1-update)*math.Tanh(x[2*width+i]+reset*h[2*width+i])
	}
	n.last.apply(action[:], next[:])
	return action, next
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }
