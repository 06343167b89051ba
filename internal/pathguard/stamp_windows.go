package pathguard

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const openFlags = os.O_RDONLY

// fileBasicInfo is FILE_BASIC_INFO, the only source of the change time.
type fileBasicInfo struct {
	_       [0]int64
	_, _, _ windows.Filetime
	changed windows.Filetime
	_, _    uint32
}

// errNoSuchName is the answer for a name with a wildcard in it, which is no file's.
const errNoSuchName = windows.ERROR_INVALID_NAME

func stat(path string, follow bool) (Stamp, error) {
	s := Stamp{Kind: Missing}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return s, err
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	flags := uint32(windows.FILE_FLAG_BACKUP_SEMANTICS)
	if !follow {
		flags |= windows.FILE_FLAG_OPEN_REPARSE_POINT
	}
	h, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, share, nil, windows.OPEN_EXISTING, flags, 0)
	if err != nil {
		return s, err
	}
	defer func() { _ = windows.CloseHandle(h) }()
	return stampOf(h, path)
}

func fstat(f *os.File) (Stamp, error) { return stampOf(windows.Handle(f.Fd()), f.Name()) }

func stampOf(h windows.Handle, path string) (Stamp, error) {
	s := Stamp{Kind: Missing}
	if t, err := windows.GetFileType(h); err != nil || t != windows.FILE_TYPE_DISK {
		return Stamp{Kind: Special}, err
	}
	var info windows.ByHandleFileInformation
	var basic fileBasicInfo
	if err := errors.Join(
		windows.GetFileInformationByHandle(h, &info),
		windows.GetFileInformationByHandleEx(h, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))),
	); err != nil {
		return s, err
	}
	s = Stamp{
		Kind:     File,
		Identity: Identity{uint64(info.VolumeSerialNumber), uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)},
		Names:    int(info.NumberOfLinks),
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: info.LastWriteTime.Nanoseconds(),
		Changed:  basic.changed.Nanoseconds(),
	}
	// FAT keeps no change time.
	if basic.changed == (windows.Filetime{}) {
		s.Changed = s.Modified
	}
	if info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		s.Kind = Folder
	}
	// Links and junctions have a target. Other reparse points, such as cloud files, have none.
	if info.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		if _, err := os.Readlink(path); err == nil {
			s.Kind = Link
		}
	}
	return s, nil
}
