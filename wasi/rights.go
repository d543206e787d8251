package wasi

// rights is a set of the operations that a descriptor allows.
type rights uint64

const (
	rightDataSync rights = 1 << iota
	rightRead
	rightSeek
	rightSetFlags
	rightSync
	rightTell
	rightWrite
	rightAdvise
	rightAllocate
	rightCreateDirectory
	rightCreateFile
	rightLinkSource
	rightLinkTarget
	rightOpen
	rightReadDir
	rightReadLink
	rightRenameSource
	rightRenameTarget
	rightPathStat
	rightPathSetSize
	rightPathSetTimes
	rightStat
	rightSetSize
	rightSetTimes
	rightSymlink
	rightRemoveDirectory
	rightUnlink
	rightPoll
	rightShutdown
	rightAccept
)

const (
	// streamRights and one of read and write are all that a standard stream
	// has. The host may share the file behind it, so it cannot be rewound.
	streamRights = rightSetFlags | rightStat | rightPoll

	// socketRights are also those of a listener, which then fails for not being connected.
	socketRights = rightRead | rightWrite | rightShutdown | rightAccept

	commonRights = rightDataSync | rightSetFlags | rightSync | rightStat | rightSetTimes

	fileRights = commonRights | rightRead | rightSeek | rightTell | rightWrite |
		rightAdvise | rightAllocate | rightSetSize | rightPoll

	directoryRights = commonRights | treeChangingRights | rightOpen | rightReadDir | rightReadLink | rightPathStat

	// treeChangingRights includes rightLinkSource because a file could be
	// changed through its new name.
	treeChangingRights = rightCreateDirectory | rightCreateFile | rightLinkSource | rightLinkTarget |
		rightRenameSource | rightRenameTarget | rightPathSetSize | rightPathSetTimes |
		rightSymlink | rightRemoveDirectory | rightUnlink

	// changingRights are refused below a read-only mount. They are still
	// advertised there: wasi-libc would otherwise open a file for reading when
	// asked for writing, and report the error only at the first write.
	changingRights = treeChangingRights | rightWrite | rightAllocate | rightSetSize | rightSetTimes
)

// permit says whether d allows the operations in needed, and if not, why not in
// the words of POSIX.
func (d *descriptor) permit(needed rights) errno {
	missing := needed &^ d.rights
	switch {
	case missing == 0 && d.readOnly && needed&changingRights != 0:
		return errReadOnly
	case missing == 0:
		return success
	case d.dir != nil && missing&^directoryRights != 0:
		return errIsDir
	case d.dir == nil && missing&^fileRights != 0:
		return errNotDir
	case missing&(rightRead|rightWrite) != 0:
		return errBadFD
	case d.onlyStreams() && missing&(rightSeek|rightTell) != 0:
		return errSeekPipe
	case d.onlyStreams():
		return errInvalid
	}
	return errNotCapable
}
