package ulog

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"time"
)

// Writer writes a ULog. Definitions (Info, Text, Parameter and Define) must
// come before the first Subscribe. After a failed write it writes nothing
// more, and Flush returns the error.
type Writer struct {
	out     *bufio.Writer
	body    []byte
	topics  uint16
	tooLong error
}

// NewWriter starts a log whose clock reads start, in microseconds.
func NewWriter(w io.Writer, start uint64) *Writer {
	out := &Writer{out: bufio.NewWriterSize(w, 1<<16)}
	out.put(binary.LittleEndian.AppendUint64([]byte(Magic+"\x01"), start))
	out.emit('B', make([]byte, flagsSize)) // nothing appended, nothing optional
	return out
}

// Info stores a short string under a key that no other Info uses.
func (w *Writer) Info(key, value string) {
	w.emit('I', append(appendKey(nil, fmt.Sprintf("char[%d] %s", len(value), key)), value...))
}

// Text stores a string of any length as multi-information messages.
func (w *Writer) Text(key, value string) {
	const longest = 2000 // as PX4's own logger splits them, so that any parser copes
	for continued := byte(0); continued == 0 || value != ""; continued = 1 {
		part := value[:min(len(value), longest)]
		value = value[len(part):]
		w.emit('M', append(appendKey([]byte{continued}, fmt.Sprintf("char[%d] %s", len(part), key)), part...))
	}
}

// Parameter stores an integer parameter.
func (w *Writer) Parameter(name string, value int32) {
	w.emit('P', binary.LittleEndian.AppendUint32(appendKey(nil, "int32_t "+name), uint32(value)))
}

// Define declares a message format. Each field reads "type name" or "type[n] name".
func (w *Writer) Define(name string, fields []string) {
	w.emit('F', []byte(name+":"+strings.Join(fields, ";")+";"))
}

// Subscribe returns the id under which Data logs the first instance of a defined format.
func (w *Writer) Subscribe(name string) uint16 {
	id := w.topics
	w.topics++
	w.emit('A', append(binary.LittleEndian.AppendUint16([]byte{0}, id), name...))
	return id
}

// Data logs one message, laid out as its format says. It does not allocate.
func (w *Writer) Data(id uint16, data []byte) {
	w.body = append(binary.LittleEndian.AppendUint16(w.body[:0], id), data...)
	w.emit('D', w.body)
}

// Notice logs a line of text at a time in microseconds.
func (w *Writer) Notice(timestamp uint64, text string) {
	w.emit('L', append(binary.LittleEndian.AppendUint64([]byte{'5'}, timestamp), text...))
}

// Dropout marks that messages were lost for this long.
func (w *Writer) Dropout(d time.Duration) {
	w.emit('O', binary.LittleEndian.AppendUint16(nil, uint16(min(d.Milliseconds(), math.MaxUint16))))
}

// Sync marks a place from which a reader can go on after damage.
func (w *Writer) Sync() { w.emit('S', []byte(syncMagic)) }

// Flush writes out what is buffered, and returns the first error so far.
func (w *Writer) Flush() error {
	if err := w.out.Flush(); err != nil {
		return err
	}
	return w.tooLong
}

func (w *Writer) emit(kind byte, body []byte) {
	if len(body) > math.MaxUint16 {
		w.tooLong = fmt.Errorf("a ULog message of %d bytes is over the format's limit of %d", len(body), math.MaxUint16)
		return
	}
	w.put(append(binary.LittleEndian.AppendUint16(w.out.AvailableBuffer(), uint16(len(body))), kind))
	w.put(body)
}

// put leaves errors to the buffer, which keeps the first for Flush.
func (w *Writer) put(b []byte) { _, _ = w.out.Write(b) }

func appendKey(b []byte, key string) []byte { return append(append(b, byte(len(key))), key...) }
