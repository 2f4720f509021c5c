package install

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/dirhash"
)

const (
	chunkSize   = 2 << 20
	chunksAhead = 4
)

// hashFiles gives the h1: checksum of a folder.
func hashFiles(dir string) (Hash, error) {
	names, err := dirhash.DirFiles(dir, "")
	if err != nil {
		return "", err
	}
	sum, err := dirhash.Hash1(names, func(name string) (io.ReadCloser, error) {
		file, err := os.Open(filepath.Join(dir, name))
		return readAhead{file}, err
	})
	return Hash(sum), err
}

// readAhead is a file that io.Copy reads on one core while it writes on another. SHA-256 cannot be split, so the
// reading is all that can be taken off its core.
type readAhead struct{ io.ReadCloser }

func (r readAhead) WriteTo(out io.Writer) (written int64, err error) {
	free := make(chan []byte, chunksAhead)
	filled := make(chan []byte, chunksAhead)
	for range chunksAhead {
		free <- nil // allocated on first use, since most files are small
	}
	var readErr error
	go func() {
		defer close(filled)
		for chunk := range free {
			if chunk == nil {
				chunk = make([]byte, chunkSize)
			}
			var size int
			size, readErr = r.Read(chunk[:chunkSize])
			filled <- chunk[:size]
			if readErr != nil {
				return
			}
		}
	}()
	defer close(free)
	for chunk := range filled {
		size, err := out.Write(chunk)
		written += int64(size)
		if err != nil {
			return written, err
		}
		free <- chunk
	}
	if errors.Is(readErr, io.EOF) {
		return written, nil
	}
	return written, readErr
}
