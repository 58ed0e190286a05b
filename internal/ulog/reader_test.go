package ulog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	fileHeader = Magic + "\x01\x05\x00\x00\x00\x00\x00\x00\x00"
	countTopic = "count:uint64_t timestamp;"
)

func framed(kind byte, body string) string {
	return string(append(binary.LittleEndian.AppendUint16(nil, uint16(len(body))), kind)) + body
}

func word(n int) string { return string(binary.LittleEndian.AppendUint64(nil, uint64(n))) }

func subscription(name string) string { return framed('A', "\x00\x00\x00"+name) }

func counts(from, to int) (messages string) {
	for n := from; n <= to; n++ {
		messages += framed('D', "\x00\x00"+word(n))
	}
	return messages
}

// stampsOf returns the time of every data record.
func stampsOf(source io.Reader) (stamps []uint64, damage Damage, err error) {
	r, err := NewReader(source)
	for err == nil {
		var rec *Record
		if rec, err = r.Next(); err == nil && rec.Kind == Data {
			stamps = append(stamps, rec.Time)
		}
	}
	if !errors.Is(err, io.EOF) {
		return stamps, damage, err
	}
	return stamps, r.Damage, nil
}

func TestNestedFieldsAndPadding(t *testing.T) {
	const inner = "\xfe\xff" + "\x07" + "p"
	file := fileHeader + framed('F', "outer:int8_t first;inner[2] esc;uint64_t timestamp;uint8_t[3] _padding0;") +
		framed('F', "inner:int16_t rpm;uint8_t state;uint8_t[1] _padding0;") + framed('A', "\x02\x00\x00outer")
	data := "\x00\x00" + "\x80" + "\x00\x00\x00p" + inner + word(42)
	r, _ := NewReader(strings.NewReader(file + framed('D', data) + framed('D', data+"pad")))
	if rec, err := r.Next(); err != nil || rec.Kind != Subscribe || rec.Topic.Instance != 2 || r.Start != 5 {
		t.Fatalf("%+v, %v", rec, err)
	}
	for range 2 {
		rec, err := r.Next()
		if err != nil || rec.Time != 42 {
			t.Fatalf("%+v, %v", rec, err)
		}
		for path, want := range map[string]float64{"first": -128, "esc[0].rpm": 0, "esc[1].rpm": -2, "esc[1].state": 7} {
			if field, ok := rec.Topic.Field(path); !ok || field.Float(rec.Data) != want {
				t.Errorf("%s is not %g", path, want)
			}
		}
		for _, path := range []string{"esc[2].rpm", "esc[0]", "first.x", "_padding0[0]", "esc[-1].rpm"} {
			if _, ok := rec.Topic.Field(path); ok {
				t.Errorf("found %s", path)
			}
		}
	}
}

func TestContainer(t *testing.T) {
	definitions := framed('F', countTopic) + subscription("count")
	flags := func(appendedAt int) string { return framed('B', word(0)+word(1)+word(appendedAt)+word(0)+word(0)) }
	crashed := definitions + counts(1, 2) + counts(9, 9)[:7]
	appended := flags(len(fileHeader)+len(flags(0))+len(crashed)) + crashed
	start := int64(len(fileHeader + definitions + counts(1, 2)))
	for name, c := range map[string]struct {
		body   string
		last   uint64
		damage Damage
	}{
		"appended after a cut message": {appended + counts(3, 4), 4, Damage{}},
		"appended data are missing":    {appended[:len(appended)-7], 2, Damage{Cut: true}},
		"messages of a later version":  {definitions + counts(1, 2) + framed('X', "new") + framed('Y', "") + counts(3, 4) + framed('X', "new"), 4, Damage{}},
		"data without a topic":         {definitions + counts(1, 2) + framed('D', "\x07\x00ab") + counts(3, 4), 4, Damage{1, 7, start, false}},
		"a wrong size":                 {definitions + counts(1, 2) + "\xff\xffL6" + counts(3, 4), 4, Damage{1, 4, start, false}},
		"a long run of zeros":          {definitions + counts(1, 2) + string(make([]byte, 3*windowSize)) + counts(3, 4), 4, Damage{1, 3 * windowSize, start, false}},
	} {
		for _, source := range []io.Reader{strings.NewReader(fileHeader + c.body), iotest.OneByteReader(strings.NewReader(fileHeader + c.body))} {
			stamps, damage, err := stampsOf(source)
			if err != nil || damage != c.damage || !slices.Equal(stamps, []uint64{1, 2, 3, 4}[:c.last]) {
				t.Errorf("%s: %v, %+v, %v", name, stamps, damage, err)
			}
		}
	}
}

func TestOnlyDamageMakesARecordSuspect(t *testing.T) {
	for after, want := range map[string]bool{framed('X', "new") + framed('Y', ""): false, "\x01\x00X\x00\x00\x00\x00": true} {
		r, _ := NewReader(strings.NewReader(fileHeader + framed('F', countTopic) + subscription("count") + counts(1, 1) + after + counts(2, 2)))
		_, _ = r.Next()
		if rec, err := r.Next(); err != nil || rec.Suspect != want {
			t.Errorf("before %q: %+v, %v", after, rec, err)
		}
	}
}

func TestReadErrorIsNotTakenForACut(t *testing.T) {
	file := strings.NewReader(fileHeader + framed('F', countTopic) + subscription("count") + counts(1, 9))
	if _, _, err := stampsOf(io.MultiReader(file, iotest.ErrReader(iotest.ErrTimeout))); !errors.Is(err, iotest.ErrTimeout) {
		t.Error(err)
	}
}

func TestUnknownIncompatibilityIsRefused(t *testing.T) {
	_, _, err := stampsOf(strings.NewReader(fileHeader + framed('B', word(0)+word(2)+word(0)+word(0)+word(0))))
	if err == nil || !strings.Contains(err.Error(), "incompatibility") {
		t.Error(err)
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth, width int) (formats string) {
		for level := range depth {
			formats += framed('F', fmt.Sprintf("n%d:n%d[%d] a;n%[2]d[0] b;", level, level+1, width))
		}
		return formats + framed('F', fmt.Sprintf("n%d:uint8_t x;", depth)) + subscription("n0")
	}
	for name, body := range map[string]string{
		"nesting":     nested(maxNesting+1, 1),
		"product":     nested(8, 1000),
		"cycle":       framed('F', "a:b x;") + framed('F', "b:a x;") + subscription("a"),
		"array":       framed('F', "a:double[99999999999999999999] x;") + subscription("a"),
		"definitions": strings.Repeat(framed('F', "a:"+strings.Repeat("bool x;", 9000)), 40),
		"topics":      framed('F', countTopic) + strings.Repeat(subscription("count"), maxTopics+1),
	} {
		if _, _, err := stampsOf(strings.NewReader(fileHeader + body)); !errors.Is(err, errLimit) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, _, err := stampsOf(strings.NewReader(fileHeader + nested(maxNesting, 1))); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(framed('B', word(0)+word(1)+word(150)+word(0)+word(0)) + framed('F', "a:count[2] c;uint64_t timestamp;") +
		framed('F', countTopic) + framed('P', "\x07float x1234") + subscription("count") + counts(1, 4) +
		framed('A', "\x00\x01\x00a") + framed('D', "\x01\x00"+word(1)+word(2)+word(3)) + framed('S', syncMagic)))
	f.Fuzz(func(t *testing.T, body []byte) {
		file := append([]byte(fileHeader), body...)
		whole, damage, err := stampsOf(bytes.NewReader(file))
		dripped, drippedDamage, drippedErr := stampsOf(iotest.OneByteReader(bytes.NewReader(file)))
		if !slices.Equal(whole, dripped) || damage != drippedDamage || (err == nil) != (drippedErr == nil) {
			t.Fatalf("%v %+v %v, but byte by byte %v %+v %v", whole, damage, err, dripped, drippedDamage, drippedErr)
		}
	})
}
