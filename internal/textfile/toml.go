package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// ErrKind says that a value does not fit its field, as a number does not fit a list.
var ErrKind = errors.New("a value of the wrong kind")

// DecodeTOML refuses a key for which a struct has no field. Its error gives the line, and
// quotes whatever comes from the file, so that it cannot control a terminal.
func DecodeTOML(text []byte, v any) error {
	err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: %.60q is not a key of such a file", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	fault, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, column := fault.Position()
	cause := strings.TrimPrefix(fault.Error(), "toml: ")
	if strings.HasPrefix(cause, "cannot decode") { // the rest names Go's types
		return fmt.Errorf("line %d has %w", line, ErrKind)
	}
	return fmt.Errorf("line %d, column %d is not valid TOML (%.200q); numbers are written like 0.02, and text in straight quotes", line, column, cause)
}
