package pathguard

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// A Kind is what a name stands for.
type Kind string

// The kinds. Special is a device, a FIFO or a socket.
const (
	Missing Kind = "missing"
	File    Kind = "file"
	Folder  Kind = "folder"
	Link    Kind = "link"
	Special Kind = "special"
)

// An Identity tells a file from every other that exists at the same time.
type Identity struct {
	Device uint64 `json:"device,omitempty,string"`
	Inode  uint64 `json:"inode,omitempty,string"`
}

// A Stamp is what the system says about a name.
type Stamp struct {
	Kind Kind `json:"kind"`
	Identity
	Names int   `json:"names,omitempty"` // its count of hard links
	Size  int64 `json:"size,omitempty"`
	// Modified and Changed are in Unix nanoseconds. A rename moves only Changed.
	Modified int64 `json:"modified,omitempty,string"`
	Changed  int64 `json:"changed,omitempty,string"`
}

// Stat follows links, and a missing file is an error.
func Stat(path string) (Stamp, error) { return stat(path, true) }

// Read returns what the file at path holds, if the one that it has opened is the one that s was taken from, unchanged.
func (s Stamp) Read(path string) ([]byte, error) {
	f, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if now, err := fstat(f); err != nil || now != s {
		return nil, errors.New("the file has changed since it was checked")
	}
	return io.ReadAll(io.LimitReader(f, s.Size))
}

// lstat follows no link at the end of path, and a missing file is a kind.
func lstat(path string) (Stamp, error) {
	s, err := stat(path, false)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoSuchName) {
		return s, nil
	}
	return s, err
}
