//go:build unix

package pathguard

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openFlags keeps open from hanging if a FIFO has taken a file's place.
const openFlags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOFOLLOW

// errNoSuchName is the answer for a name below a file.
const errNoSuchName = unix.ENOTDIR

func stat(path string, follow bool) (Stamp, error) {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if follow {
		flags = 0
	}
	var st unix.Stat_t
	err := unix.Fstatat(unix.AT_FDCWD, path, &st, flags)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(unix.AT_FDCWD, path, &st, flags)
	}
	if err != nil {
		return Stamp{Kind: Missing}, err
	}
	return stampOf(&st), nil
}

func fstat(f *os.File) (Stamp, error) {
	var st unix.Stat_t
	err := unix.Fstat(int(f.Fd()), &st)
	return stampOf(&st), err
}

func stampOf(st *unix.Stat_t) Stamp {
	s := Stamp{
		Kind:     Special,
		Identity: Identity{uint64(st.Dev), st.Ino}, //nolint:unconvert // Dev is an int32 on macOS.
		Names:    int(st.Nlink), Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(),
	}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		s.Kind = File
	case unix.S_IFDIR:
		s.Kind = Folder
	case unix.S_IFLNK:
		s.Kind = Link
	}
	return s
}
