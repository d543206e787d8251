package wasi

import (
	"errors"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strconv"
	"syscall"
)

// An errno is the result of a call, as the specification numbers it.
type errno uint16

const (
	success         errno = 0
	errAccess       errno = 2
	errAgain        errno = 6
	errBadFD        errno = 8
	errBusy         errno = 10
	errCanceled     errno = 11 // ends the guest's call and never reaches the guest
	errConnAborted  errno = 13
	errConnReset    errno = 15
	errQuota        errno = 19
	errExist        errno = 20
	errFault        errno = 21
	errFileBig      errno = 22
	errIllegalSeq   errno = 25
	errInvalid      errno = 28
	errIO           errno = 29
	errIsDir        errno = 31
	errLoop         errno = 32
	errManyFiles    errno = 33
	errManyLinks    errno = 34
	errNameTooLong  errno = 37
	errSystemFiles  errno = 41
	errNoDevice     errno = 43
	errNoEntry      errno = 44
	errNoMemory     errno = 48
	errNoSpace      errno = 51
	errNoSys        errno = 52
	errNotConnected errno = 53
	errNotDir       errno = 54
	errNotEmpty     errno = 55
	errNotSocket    errno = 57
	errUnsupported  errno = 58
	errNoAddress    errno = 60
	errOverflow     errno = 61
	errPermission   errno = 63
	errPipe         errno = 64
	errRange        errno = 68
	errReadOnly     errno = 69
	errSeekPipe     errno = 70
	errStale        errno = 72
	errTimedOut     errno = 73
	errTextBusy     errno = 74
	errCrossDevice  errno = 75
	errNotCapable   errno = 76
)

func (e errno) Error() string { return "WASI errno " + strconv.Itoa(int(e)) }

type translation struct {
	host  syscall.Errno
	guest errno
}

// windowsErrnos lists the system's own codes. Package syscall invents most of the POSIX ones there.
var windowsErrnos = [...]translation{
	{3, errNoEntry},         // ERROR_PATH_NOT_FOUND, which is also syscall.ENOTDIR
	{4, errManyFiles},       // ERROR_TOO_MANY_OPEN_FILES
	{6, errBadFD},           // ERROR_INVALID_HANDLE
	{17, errCrossDevice},    // ERROR_NOT_SAME_DEVICE
	{19, errReadOnly},       // ERROR_WRITE_PROTECT
	{32, errBusy},           // ERROR_SHARING_VIOLATION
	{39, errNoSpace},        // ERROR_HANDLE_DISK_FULL
	{87, errInvalid},        // ERROR_INVALID_PARAMETER
	{109, errPipe},          // ERROR_BROKEN_PIPE
	{112, errNoSpace},       // ERROR_DISK_FULL
	{123, errNoEntry},       // ERROR_INVALID_NAME
	{131, errInvalid},       // ERROR_NEGATIVE_SEEK
	{145, errNotEmpty},      // ERROR_DIR_NOT_EMPTY
	{206, errNameTooLong},   // ERROR_FILENAME_EXCED_RANGE
	{232, errPipe},          // ERROR_NO_DATA
	{267, errNotDir},        // ERROR_DIRECTORY
	{1314, errPermission},   // ERROR_PRIVILEGE_NOT_HELD
	{1921, errLoop},         // ERROR_CANT_RESOLVE_FILENAME
	{4390, errInvalid},      // ERROR_NOT_A_REPARSE_POINT
	{10053, errConnAborted}, // WSAECONNABORTED
	{10054, errConnReset},   // WSAECONNRESET
}

// hostErrnos lists what operations on files and sockets can fail with.
var hostErrnos = [...]translation{
	{syscall.ENOENT, errNoEntry},
	{syscall.EAGAIN, errAgain},
	{syscall.EACCES, errAccess},
	{syscall.EBADF, errBadFD},
	{syscall.EBUSY, errBusy},
	{syscall.ECONNABORTED, errConnAborted},
	{syscall.ECONNRESET, errConnReset},
	{syscall.EDQUOT, errQuota},
	{syscall.EEXIST, errExist},
	{syscall.EFAULT, errFault},
	{syscall.EFBIG, errFileBig},
	{syscall.EILSEQ, errIllegalSeq},
	{syscall.EINVAL, errInvalid},
	{syscall.EISDIR, errIsDir},
	{syscall.ELOOP, errLoop},
	{syscall.EMFILE, errManyFiles},
	{syscall.EMLINK, errManyLinks},
	{syscall.ENAMETOOLONG, errNameTooLong},
	{syscall.ENFILE, errSystemFiles},
	{syscall.ENODEV, errNoDevice},
	{syscall.ENOMEM, errNoMemory},
	{syscall.ENOSPC, errNoSpace},
	{syscall.ENOSYS, errNoSys},
	{syscall.ENOTCONN, errNotConnected},
	{syscall.ENOTDIR, errNotDir},
	{syscall.ENOTEMPTY, errNotEmpty},
	{syscall.ENOTSUP, errUnsupported},
	{syscall.ENXIO, errNoAddress},
	{syscall.EOPNOTSUPP, errUnsupported},
	{syscall.EOVERFLOW, errOverflow},
	{syscall.EPERM, errPermission},
	{syscall.EPIPE, errPipe},
	{syscall.ERANGE, errRange},
	{syscall.EROFS, errReadOnly},
	{syscall.ESPIPE, errSeekPipe},
	{syscall.ESTALE, errStale},
	{syscall.ETIMEDOUT, errTimedOut},
	{syscall.ETXTBSY, errTextBusy},
	{syscall.EXDEV, errCrossDevice},
}

// These messages identify errors of os.Root, which package os does not export.
const (
	escapeMessage    = "path escapes from parent"
	notFolderMessage = "not a directory"
)

// errnoOf translates a host error.
func errnoOf(err error) errno {
	if err == nil {
		return success
	}
	for inner := errors.Unwrap(err); inner != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	switch err := err.(type) {
	case errno:
		return err
	case syscall.Errno:
		if e, found := translate(err); found {
			return e
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errNoEntry
	case errors.Is(err, fs.ErrExist):
		return errExist
	case errors.Is(err, fs.ErrPermission):
		return errAccess
	case errors.Is(err, fs.ErrInvalid):
		return errInvalid
	case errors.Is(err, io.ErrClosedPipe):
		return errPipe
	case errors.Is(err, errors.ErrUnsupported):
		return errUnsupported
	case err.Error() == escapeMessage:
		return errNotCapable
	case err.Error() == notFolderMessage:
		return errNotDir
	}
	return errIO
}

func translate(host syscall.Errno) (e errno, found bool) {
	matches := func(row translation) bool { return row.host == host }
	if runtime.GOOS == "wasip1" {
		return errno(host), errno(host) != errCanceled
	}
	if runtime.GOOS == "windows" {
		if i := slices.IndexFunc(windowsErrnos[:], matches); i >= 0 {
			return windowsErrnos[i].guest, true
		}
	}
	if i := slices.IndexFunc(hostErrnos[:], matches); i >= 0 {
		return hostErrnos[i].guest, true
	}
	return 0, false
}
