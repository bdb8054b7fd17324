package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback starts to write the dirty pages of file to the disk, and does not wait for them.
func startWriteback(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE) // Only a hint: Sync reports any error.
}
