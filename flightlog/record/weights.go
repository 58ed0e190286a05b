package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/flightctl/flightctl/controller"
	"github.com/flightctl/flightctl/internal/textfile"
)

// maxWeightsFile is in bytes, and far above what any network of ours needs.
const maxWeightsFile = 16 << 20

// weightsFile wraps the weights, which carry their own format version. The
// checksum catches damage that still reads as numbers.
type weightsFile struct {
	Checksum string          `json:"crc32"` // of Weights, with sorted keys and no white space
	Weights  json.RawMessage `json:"weights"`
}

// WriteWeights stores what a controller has learned, for [ReadWeights].
func WriteWeights(w io.Writer, weights *controller.Weights) error {
	if weights == nil {
		return errors.New("there are no weights to save")
	}
	text, err := json.Marshal(weights)
	if err != nil {
		return err
	}
	sum, err := contentSum(text)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(weightsFile{sum, text})
}

// contentSum is the same however a tool has laid the JSON out.
func contentSum(text json.RawMessage) (string, error) {
	var content any
	if err := json.Unmarshal(text, &content); err != nil {
		return "", err
	}
	canonical, err := json.Marshal(content)
	return checksum(string(canonical)), err
}

// ReadWeights reads a weights file. [controller.New] checks that the weights
// fit its format version, airframe and output.
func ReadWeights(r io.Reader) (*controller.Weights, error) {
	text, err := textfile.ReadAll(r, maxWeightsFile)
	if errors.Is(err, textfile.ErrTooLong) {
		return nil, fmt.Errorf("over %d MB, so not a weights file", maxWeightsFile>>20)
	} else if err != nil {
		return nil, err
	}
	var file weightsFile
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("not a weights file, or a damaged one: %w", err)
	}
	sum, err := contentSum(file.Weights)
	if file.Checksum == "" || err != nil {
		return nil, errors.New(`not a weights file: it needs the keys "crc32" and "weights", as --save-weights writes them`)
	}
	if sum != file.Checksum {
		return nil, fmt.Errorf("the weights are damaged or were edited: their crc32 is %s, and the file says %.16q", sum, file.Checksum)
	}
	weights := new(controller.Weights)
	var compact bytes.Buffer // so that the law's own part is the same however it was laid out
	if err := cmp.Or(json.Compact(&compact, file.Weights), json.Unmarshal(compact.Bytes(), weights)); err != nil {
		return nil, fmt.Errorf("the weights are not in this release's format: %w", err)
	}
	return weights, nil
}
