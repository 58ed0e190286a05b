package flightlog

import (
	"errors"
	"io"
)

// ColumnMap says how to read a CSV file that is not in flightctl's columns.
type ColumnMap struct{}

func newCSVSource(io.Reader, *ColumnMap, *Reader) (source, error) {
	return nil, errors.New("CSV is not read yet")
}
