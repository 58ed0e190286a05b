package mavlink

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAddressForms(t *testing.T) {
	for text, want := range map[string]address{
		"udp://127.0.0.1:14540":             {scheme: "udp", place: "127.0.0.1:14540"},
		"udp://:14540":                      {scheme: "udp", place: "127.0.0.1:14540"},
		"udp://[::1]:14540?system=7":        {scheme: "udp", place: "[::1]:14540", system: 7},
		"tcp://localhost:5760":              {scheme: "tcp", place: "localhost:5760"},
		"serial:///dev/ttyACM0?baud=115200": {scheme: "serial", place: "/dev/ttyACM0", baud: 115200},
		"/dev/ttyACM0":                      {scheme: "serial", place: "/dev/ttyACM0", baud: 921600},
		"COM3":                              {scheme: "serial", place: "COM3", baud: 921600},
		"serial:///COM12?baud=57600":        {scheme: "serial", place: "COM12", baud: 57600},
	} {
		if got, err := parseAddress(text); got != want || err != nil {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "14540", "127.0.0.1:14540", "http://127.0.0.1:80", "udp://127.0.0.1", "udp://127.0.0.1:70000", "udp://:1?baud=9600",
		"serial://", "/dev/ttyS0?baud=0", "/dev/ttyS0?baud=fast", "/dev/ttyS0?buad=9600", "udp://:1?system=256", "udp://:1?system=1&system=2",
	} {
		if _, err := parseAddress(text); !errors.Is(err, ErrURL) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("serial:///dev/ttyACM0?baud=921600&system=2")
	f.Add("udp://[::1]:0")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		if err == nil && (a.place == "" || (a.scheme == "serial") != (a.baud > 0)) {
			t.Errorf("accepted as %#v", a)
		}
	})
}

func TestKeyFileAsUsersSaveIt(t *testing.T) {
	digits := strings.Repeat("0123456789abcdef", 4)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(digits + "\r\n")
	read := func(text string) (*Key, error) {
		path := filepath.Join(t.TempDir(), "key")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return ReadKey(path)
	}
	for _, text := range []string{digits, digits + "\n", "\ufeff" + digits + "\r\n", " " + strings.ToUpper(digits), wide} {
		if key, err := read(text); err != nil || key[0] != 0x01 || key[31] != 0xef {
			t.Errorf("%q: got %x, %v", text, key, err)
		}
	}
	for _, text := range []string{"", digits[2:], digits + "00", "my secret phrase", strings.Repeat("0", 64)} {
		if _, err := read(text); err == nil || len(text) > 0 && strings.Contains(err.Error(), text) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzKey(f *testing.F) {
	f.Add([]byte(strings.Repeat("a5", 32) + "\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if key, err := parseKey(text); err == nil && *key == (Key{}) {
			t.Error("accepted a key of zeros")
		}
	})
}
