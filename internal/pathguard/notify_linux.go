package pathguard

import (
	"encoding/binary"
	"iter"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Notifies reports whether inotify hears of every change to folder, as it does not on a network volume.
func Notifies(folder string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(folder, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC:
		return false
	}
	return true
}

// UserWatches returns how many inotify watches all of the user's programs may have together.
var UserWatches = kernelLimit("inotify/max_user_watches", 8192)

// UserMarks is the same for fanotify's marks. It is 0 on a kernel that gives a user none.
var UserMarks = kernelLimit("fanotify/max_user_marks", 0)

func kernelLimit(name string, smallestDefault int) func() int {
	return sync.OnceValue(func() int {
		text, _ := os.ReadFile("/proc/sys/fs/" + name)
		if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
			return limit
		}
		return smallestDefault
	})
}

// An InotifyEvent is one of inotify(7). Name is "" if it is about what is watched itself.
type InotifyEvent struct {
	Watch        int
	Mask, Cookie uint32
	Name         string
}

// InotifyEvents yields the events that one read has brought.
func InotifyEvents(read []byte) iter.Seq[InotifyEvent] {
	return func(yield func(InotifyEvent) bool) {
		for rest := read; len(rest) > 0; {
			word := func(i int) uint32 { return binary.NativeEndian.Uint32(rest[4*i:]) }
			end := unix.SizeofInotifyEvent + int(word(3))
			if !yield(InotifyEvent{int(int32(word(0))), word(1), word(2), unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end])}) {
				return
			}
			rest = rest[end:]
		}
	}
}
