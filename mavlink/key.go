package mavlink

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"

	"github.com/flightctl/flightctl/internal/textfile"
)

// Key is the secret that signs MAVLink 2 frames.
type Key [32]byte

// ReadKey reads a file that holds a key as 64 hexadecimal digits.
func ReadKey(path string) (*Key, error) {
	const maxFile = 1024
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the signing key: %w", err)
	}
	defer file.Close()
	text, err := textfile.ReadAll(file, maxFile)
	var key *Key
	if err == nil {
		key, err = parseKey(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%q is no signing key: %w", path, err)
	}
	return key, nil
}

// parseKey never quotes the text in an error, since it may be a secret.
func parseKey(text []byte) (*Key, error) {
	secret, err := hex.AppendDecode(nil, bytes.TrimSpace(text))
	if err != nil || len(secret) != len(Key{}) {
		return nil, errors.New("it must hold 64 hexadecimal digits and nothing else; the key of a passphrase is its SHA-256")
	}
	if Key(secret) == (Key{}) {
		return nil, errors.New("it is all zeros, which is how PX4 says that it has no key")
	}
	return (*Key)(secret), nil
}
