package flightlog

import (
	"io"

	"github.com/flightctl/flightctl/internal/csvtable"
	"github.com/flightctl/flightctl/internal/schema"
)

type table struct {
	*csvtable.Table
	line int
}

func openTable(stream io.Reader, bind func(cells []string) (known int, err error)) (*table, error) {
	t, err := csvtable.Open(stream, bind)
	return &table{Table: t}, err
}

func (t *table) next() ([]string, error) {
	cells, err := t.Next()
	t.line = t.Line
	return cells, err
}

func (t *table) checkWidth(cells []string) error { return t.CheckWidth(cells) }

func (t *table) number(cells []string, i int) (float64, error) { return t.Number(cells, i) }

// bindSchema is the part of a bind function for [openTable] that knows flightctl's columns.
func bindSchema(cells []string, require func(*schema.Header) error) (header *schema.Header, known int, err error) {
	for _, cell := range cells {
		if _, ok := schema.Lookup(cell); ok {
			known++
		}
	}
	if header, err = schema.Bind(cells); err == nil {
		err = require(header)
	}
	return header, known, err
}
