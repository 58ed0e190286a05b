package mavlink

import (
	"bufio"
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/bluenviron/gomavlib/v3/pkg/dialects/common"
	"github.com/bluenviron/gomavlib/v3/pkg/frame"
	"github.com/bluenviron/gomavlib/v3/pkg/message"
	"github.com/bluenviron/gomavlib/v3/pkg/streamwriter"
	"pgregory.net/rapid"
)

// framed returns the frame that the codec's own writer makes of each message.
func framed(tb testing.TB, version streamwriter.Version, key *Key, msgs ...message.Message) (frames [][]byte) {
	tb.Helper()
	var out bytes.Buffer
	fw := &frame.Writer{ByteWriter: &out, DialectRW: messages()}
	w := &streamwriter.Writer{FrameWriter: fw, Version: version, SystemID: 1, Key: (*frame.V2Key)(key)}
	if fw.Initialize() != nil || w.Initialize() != nil {
		tb.Fatal("no writer")
	}
	for _, msg := range msgs {
		if key != nil {
			time.Sleep(2 * signatureUnit)
		}
		if err := w.Write(msg); err != nil {
			tb.Fatal(err)
		}
		frames = append(frames, bytes.Clone(out.Bytes()))
		out.Reset()
	}
	return frames
}

func attitudes(n int) (msgs []message.Message) {
	for i := range n {
		msgs = append(msgs, &common.MessageAttitudeQuaternion{TimeBootMs: uint32(i + 1), Q1: 1})
	}
	return msgs
}

// stampsIn feeds chunks to a decoder as a stream does, and returns the attitudes' times.
func stampsIn(c *codec, chunks ...[]byte) (stamps []uint32) {
	deliver := func(p packet) {
		if msg, ok := p.decode().(*common.MessageAttitudeQuaternion); ok {
			stamps = append(stamps, msg.TimeBootMs)
		}
	}
	var held []byte
	for _, chunk := range chunks {
		held = c.decoder.scan(slices.Concat(held, chunk), 0, deliver)
	}
	c.decoder.scan(held, len(held), deliver)
	return stamps
}

func TestDamageCostsOnlyItsOwnFrame(t *testing.T) {
	f := framed(t, streamwriter.V2, nil, attitudes(3)...)
	flipped := bytes.Clone(f[1])
	flipped[12] ^= 1
	longer := bytes.Clone(f[1])
	longer[1] = 255
	for name, damage := range map[string][]byte{
		"stray start byte": {frame.V2MagicByte}, "stray old start byte": {frame.V1MagicByte}, "half a frame": f[1][:13],
		"flipped bit": flipped, "wrong length": longer, "text": []byte("NuttShell (NSH)\r\nnsh> "),
	} {
		if got := stampsIn(newCodec(nil), slices.Concat(f[0], damage, f[2])); !slices.Equal(got, []uint32{1, 3}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestFramesSurviveAnySplit(t *testing.T) {
	all := slices.Concat(slices.Concat(framed(t, streamwriter.V1, nil, attitudes(2)...), framed(t, streamwriter.V2, &Key{1}, attitudes(3)...))...)
	rapid.Check(t, func(t *rapid.T) {
		chunks := slices.Collect(slices.Chunk(all, rapid.IntRange(1, len(all)).Draw(t, "size")))
		if got := stampsIn(newCodec(nil), chunks...); !slices.Equal(got, []uint32{1, 2, 1, 2, 3}) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestSignaturesMustMatchAndAdvance(t *testing.T) {
	key := &Key{1}
	good := framed(t, streamwriter.V2, key, attitudes(3)...)
	wrong, bare := framed(t, streamwriter.V2, &Key{2}, attitudes(9)...)[8], framed(t, streamwriter.V2, nil, attitudes(9)...)[8]
	c := newCodec(key)
	got := stampsIn(c, good[0], good[0], wrong, bare, good[2], good[1])
	if n := c.tally.read(); !slices.Equal(got, []uint32{1, 3}) || n.Replayed != 2 || n.Unsigned != 2 {
		t.Errorf("got %v with %+v", got, n)
	}
}

func TestOurSignaturesSatisfyTheCodecAndNeverShareATime(t *testing.T) {
	key := &Key{1}
	e := newEncoder(key, defaultComponent)
	e.join(packet{system: 9, signedAt: 1 << 47}) // an autopilot whose clock is far ahead
	var wire []byte
	for _, msg := range attitudes(50) {
		wire = e.append(wire, msg)
	}
	r := frame.Reader{BufByteReader: bufio.NewReader(bytes.NewReader(wire)), DialectRW: messages(), InKey: (*frame.V2Key)(key)}
	if err := r.Initialize(); err != nil {
		t.Fatal(err)
	}
	last := uint64(1 << 47)
	for range 50 {
		got, err := r.Read()
		if err != nil {
			t.Fatal(err)
		}
		f := got.(*frame.V2Frame)
		if f.SignatureTimestamp <= last || f.SystemID != 9 {
			t.Fatalf("system %d signed at %d after %d", f.SystemID, f.SignatureTimestamp, last)
		}
		last = f.SignatureTimestamp
	}
}

func FuzzDecoder(f *testing.F) {
	good := framed(f, streamwriter.V2, nil, attitudes(2)...)
	f.Add(good[0][:9], 3)
	f.Add(framed(f, streamwriter.V2, &Key{1}, attitudes(1)...)[0], 50)
	f.Fuzz(func(t *testing.T, noise []byte, size int) {
		// A frame that the noise completes may swallow one of ours, but not this many.
		tail := bytes.Repeat(good[1], 20)
		chunks := slices.Collect(slices.Chunk(slices.Concat(noise, tail), max(1, size)))
		if got := stampsIn(newCodec(nil), chunks...); len(got) == 0 || got[len(got)-1] != 2 {
			t.Errorf("lost the stream after the noise: got %v", got)
		}
		if got := stampsIn(newCodec(&Key{7}), chunks...); len(got) != 0 {
			t.Errorf("accepted %v without the key", got)
		}
	})
}

func TestFramesOfOtherDialectsSurviveAnySplit(t *testing.T) {
	// Its payload holds what looks like the start of a frame.
	foreign := []byte{frame.V2MagicByte, 6, 0, 0, 7, 1, 1, 0x11, 0x22, 0x33, 1, frame.V2MagicByte, 3, 4, 5, 6, 0xaa, 0xbb}
	ours := framed(t, streamwriter.V2, nil, attitudes(2)...)
	all := slices.Concat(ours[0], foreign, foreign, ours[1])
	for size := 1; size <= len(all); size++ {
		c, got := newCodec(nil), 0
		var held []byte
		for chunk := range slices.Chunk(all, size) {
			held = c.decoder.scan(append(held, chunk...), 0, func(packet) { got++ })
		}
		if n := c.tally.read(); got != 4 || n.Corrupt > 0 {
			t.Fatalf("in pieces of %d bytes, %d frames came through, with %+v", size, got, n)
		}
	}
}
