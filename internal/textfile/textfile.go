// Package textfile turns the bytes of a user's file into text.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte order mark, and decodes UTF-16 that has one. Other bytes pass as they are.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ErrTooLong says that a text is longer than its limit.
var ErrTooLong = errors.New("the file is too long")

// ReadAll returns the text of r, or [ErrTooLong] if that is over limit bytes.
// Bytes that are not UTF-8 are replaced, since TOML refuses them even in a comment.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(NewReader(r), int64(limit)+1))
	if len(text) > limit {
		return nil, ErrTooLong
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD")), err
}

// Load gives the file at a path to read, and names the path in read's error.
func Load[T any](path string, read func(io.Reader) (*T, error)) (*T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	v, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return v, nil
}
