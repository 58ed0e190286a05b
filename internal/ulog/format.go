package ulog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Limits on what a file may declare.
const (
	maxNesting     = 16                 // levels of formats within formats
	maxTopicSize   = math.MaxUint16 - 2 // bytes: all that one message can hold
	maxDefinitions = 2 << 20            // bytes of format definitions in all
	maxTopics      = 4096               // subscriptions
)

// errLimit marks a file that declares more than the limits allow.
var errLimit = errors.New("the ULog is past a limit")

var errDefinition = errors.New("missing or malformed format")

// Type is one of the format's basic types.
type Type uint8

// The basic types.
const (
	Int8 Type = iota
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
	Float32
	Float64
	Bool
	Char
)

var types = [...]struct {
	name string
	size int
}{
	{"int8_t", 1}, {"uint8_t", 1}, {"int16_t", 2}, {"uint16_t", 2}, {"int32_t", 4}, {"uint32_t", 4},
	{"int64_t", 8}, {"uint64_t", 8}, {"float", 4}, {"double", 8}, {"bool", 1}, {"char", 1},
}

// String returns the type's name in a format definition.
func (t Type) String() string { return types[t].name }

// Size returns the type's length in bytes.
func (t Type) Size() int { return types[t].size }

func basicType(name string) (Type, bool) {
	for t := range types {
		if types[t].name == name {
			return Type(t), true
		}
	}
	return 0, false
}

// Field locates one number in a record's data.
type Field struct {
	Type   Type
	Offset int
}

// Float returns the field's value.
func (f Field) Float(data []byte) float64 {
	switch f.Type {
	case Float32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[f.Offset:])))
	case Float64:
		return math.Float64frombits(binary.LittleEndian.Uint64(data[f.Offset:]))
	case Uint64:
		return float64(binary.LittleEndian.Uint64(data[f.Offset:]))
	}
	return float64(f.Int(data))
}

// Int returns the value of an integer field exactly, and truncates any other.
func (f Field) Int(data []byte) int64 {
	b := data[f.Offset:]
	switch f.Type {
	case Int8:
		return int64(int8(b[0]))
	case Int16:
		return int64(int16(binary.LittleEndian.Uint16(b)))
	case Uint16:
		return int64(binary.LittleEndian.Uint16(b))
	case Int32:
		return int64(int32(binary.LittleEndian.Uint32(b)))
	case Uint32:
		return int64(binary.LittleEndian.Uint32(b))
	case Int64, Uint64:
		return int64(binary.LittleEndian.Uint64(b))
	case Float32, Float64:
		return int64(f.Float(data))
	}
	return int64(b[0])
}

// layout is a parsed format. It stays a tree, since a flat list of its fields
// could be thousands of times larger than its definition.
type layout struct {
	members map[string]member
	size    int
	logged  int // size without the padding at the end, which may be left out
	depth   int
}

type member struct {
	Field
	count  int
	nested *layout // nil for a basic type
}

func (m member) stride() int {
	if m.nested != nil {
		return m.nested.size
	}
	return m.Type.Size()
}

func (l *layout) field(path string) (Field, bool) {
	head, rest, _ := strings.Cut(path, ".")
	name, index, ok := cutIndex(head, 0)
	m, found := l.members[name]
	if !ok || !found || index >= m.count {
		return Field{}, false
	}
	f := Field{Type: m.Type}
	ok = rest == ""
	if m.nested != nil {
		f, ok = m.nested.field(rest)
	}
	f.Offset += m.Offset + index*m.stride()
	return f, ok
}

// cutIndex splits "name[n]". Without brackets, n is the fallback.
func cutIndex(text string, fallback int) (name string, n int, ok bool) {
	name, digits, indexed := strings.Cut(text, "[")
	if !indexed {
		return name, fallback, true
	}
	digits, closed := strings.CutSuffix(digits, "]")
	// Too large a number saturates, and so fails the caller's range check.
	value, err := strconv.ParseUint(digits, 10, 31)
	return name, int(value), closed && !errors.Is(err, strconv.ErrSyntax)
}

// formats holds a file's definitions. They are parsed on first use, because a
// format may name one that is defined later.
type formats struct {
	text    map[string]string
	layouts map[string]*layout // nil for a format that cannot be parsed
	bytes   int
}

func (f *formats) define(definition string) error {
	f.bytes += len(definition)
	if f.bytes > maxDefinitions {
		return fmt.Errorf("%w: its format definitions take over %d MB", errLimit, maxDefinitions>>20)
	}
	name, fields, _ := strings.Cut(definition, ":")
	f.text[name] = fields
	delete(f.layouts, name)
	return nil
}

func (f *formats) layout(name string, level int) (*layout, error) {
	l, parsed := f.layouts[name]
	if level > maxNesting || l != nil && level+l.depth > maxNesting {
		return nil, fmt.Errorf("%w: format %.60q contains itself or is nested over %d deep", errLimit, name, maxNesting)
	}
	if _, defined := f.text[name]; !defined || parsed && l == nil {
		return nil, errDefinition
	}
	if parsed {
		return l, nil
	}
	l, err := f.parse(name, level)
	f.layouts[name] = l
	return l, err
}

func (f *formats) parse(name string, level int) (*layout, error) {
	l := &layout{members: map[string]member{}}
	for declaration := range strings.SplitSeq(f.text[name], ";") {
		declaration = strings.Trim(declaration, " \x00\n")
		if declaration == "" {
			continue
		}
		typeText, field, named := strings.Cut(declaration, " ")
		typeName, count, ok := cutIndex(typeText, 1)
		if !named || !ok {
			return nil, errDefinition
		}
		m := member{Field: Field{Offset: l.size}, count: count}
		m.Type, ok = basicType(typeName)
		if !ok {
			var err error
			m.nested, err = f.layout(typeName, level+1)
			if err != nil {
				return nil, err
			}
			l.depth = max(l.depth, m.nested.depth+1)
		}
		if int64(l.size)+int64(count)*int64(m.stride()) > maxTopicSize {
			return nil, fmt.Errorf("%w: format %.60q takes over %d bytes", errLimit, name, maxTopicSize)
		}
		l.size += count * m.stride()
		if !strings.HasPrefix(field, "_padding") {
			l.members[field], l.logged = m, l.size
		}
	}
	return l, nil
}
