package pathguard

import (
	"io"
	"os"
	"syscall"
)

// ReadRegular returns nil for what is empty, over limit, unreadable or no regular file.
func ReadRegular(path string, limit int64) []byte {
	fits := func(info os.FileInfo, err error) bool {
		return err == nil && info.Mode().IsRegular() && info.Size() > 0 && info.Size() <= limit
	}
	// To open a FIFO at all would wake its writer, which may be a password manager that asks the user.
	if !fits(os.Stat(path)) {
		return nil
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if !fits(f.Stat()) {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(f, limit))
	return data
}
