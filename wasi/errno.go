package wasi

import (
	"errors"
	"io/fs"
	"syscall"
)

// An errno is the result of a call, as the specification numbers it.
type errno uint16

const (
	success        errno = 0
	errAccess      errno = 2
	errAgain       errno = 6
	errBadFD       errno = 8
	errBusy        errno = 10
	errCanceled    errno = 11 // ends the guest's call and never reaches the guest
	errConnReset   errno = 15
	errQuota       errno = 19
	errExist       errno = 20
	errFault       errno = 21
	errFileBig     errno = 22
	errIllegalSeq  errno = 25
	errInvalid     errno = 28
	errIO          errno = 29
	errIsDir       errno = 31
	errLoop        errno = 32
	errManyFiles   errno = 33
	errManyLinks   errno = 34
	errNameTooLong errno = 37
	errSystemFiles errno = 41
	errNoDevice    errno = 43
	errNoEntry     errno = 44
	errNoMemory    errno = 48
	errNoSpace     errno = 51
	errNoSys       errno = 52
	errNotDir      errno = 54
	errNotEmpty    errno = 55
	errNotSocket   errno = 57
	errUnsupported errno = 58
	errNoAddress   errno = 60
	errOverflow    errno = 61
	errPermission  errno = 63
	errPipe        errno = 64
	errRange       errno = 68
	errReadOnly    errno = 69
	errSeekPipe    errno = 70
	errStale       errno = 72
	errTimedOut    errno = 73
	errTextBusy    errno = 74
	errCrossDevice errno = 75
	errNotCapable  errno = 76
)

// hostErrnos lists what file operations can fail with.
var hostErrnos = [...]struct {
	host  syscall.Errno
	guest errno
}{
	{syscall.ENOENT, errNoEntry},
	{syscall.EAGAIN, errAgain},
	{syscall.EACCES, errAccess},
	{syscall.EBADF, errBadFD},
	{syscall.EBUSY, errBusy},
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

// escapeMessage identifies the error with which os.Root refuses to leave its
// tree. Package os does not export the error itself.
const escapeMessage = "path escapes from parent"

// errnoOf translates a host error.
func errnoOf(err error) errno {
	if err == nil {
		return success
	}
	for inner := errors.Unwrap(err); inner != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	if host, ok := err.(syscall.Errno); ok {
		for _, row := range &hostErrnos {
			if row.host == host {
				return row.guest
			}
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errNoEntry
	case errors.Is(err, fs.ErrExist):
		return errExist
	case errors.Is(err, fs.ErrPermission):
		return errAccess
	case errors.Is(err, errors.ErrUnsupported):
		return errUnsupported
	case err.Error() == escapeMessage:
		return errNotCapable
	}
	return errIO
}
