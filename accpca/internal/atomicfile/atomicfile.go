// Package atomicfile writes output files atomically: a reader sees the old content or the new
// content, never a part of it.
package atomicfile

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/natefinch/atomic"

	"github.com/accpca/toolkit/accpca/internal/parallel"
)

// Write calls write and replaces the file at path with its output. After an error or a cancellation
// the old file is unchanged.
//
// Symbolic links are followed. A new file has mode 0666 minus the umask, an existing file keeps its
// mode, and a read-only file is an error. For a regular file the writer is a [*File]. Devices,
// pipes and open descriptors are written directly; the path "-" is standard output.
func Write(ctx context.Context, path string, write func(io.Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	target, err := ResolvePath(path)
	if err != nil {
		return wrapWithPath(path, err)
	}
	switch target {
	case "-", "/dev/stdout", "/dev/fd/1":
		return write(deviceWriter{ctx, os.Stdout})
	case "/dev/stderr", "/dev/fd/2":
		return write(deviceWriter{ctx, os.Stderr})
	}
	existing, err := os.Stat(target)
	if err == nil && (!existing.Mode().IsRegular() || isDescriptorPath(target)) {
		return writeDevice(ctx, path, write)
	}
	file, err := createTemporaryFile(target, existing)
	if err != nil {
		return wrapWithPath(path, err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	writer := &File{ctx: ctx, file: file, path: path}
	if err := cmp.Or(write(writer), writer.err); err != nil {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close(), ctx.Err()); err != nil {
		return wrapWithPath(path, err)
	}
	return wrapWithPath(path, atomic.ReplaceFile(file.Name(), target))
}

// createTemporaryFile creates an empty file in the directory of target, with the mode of the existing
// file unless that is nil. atomic.WriteFile would ignore the umask and hide the types of errors.
func createTemporaryFile(target string, existing fs.FileInfo) (*os.File, error) {
	name := filepath.Join(filepath.Dir(target), ".accpca-"+rand.Text()+".tmp")
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if existing == nil {
		return os.OpenFile(name, flags, 0o666)
	}
	file, err := os.OpenFile(target, os.O_WRONLY, 0) // A rename alone would replace a read-only file.
	if err != nil {
		return nil, err
	}
	file.Close()
	if file, err = os.OpenFile(name, flags, existing.Mode().Perm()); err == nil {
		_ = file.Chmod(existing.Mode().Perm()) // Undoes the umask. Some file systems have no modes.
	}
	return file, err
}

// wrapWithPath replaces the path in a file system error, which may be that of a temporary file.
func wrapWithPath(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: cause.Err}
	}
	if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return &fs.PathError{Op: "write", Path: path, Err: cause.Err}
	}
	return err
}

// File is the temporary file that replaces a regular file. It records the first error, which the caller may ignore.
type File struct {
	ctx  context.Context
	file *os.File
	path string // the path that errors name
	err  error

	dirtyBytes int // written since the last startWriteback
}

// Write implements [io.Writer].
func (w *File) Write(p []byte) (n int, err error) {
	if err = w.ctx.Err(); err == nil {
		n, err = w.file.Write(p)
	}
	const maxDirtyBytes = 8 << 20 // The final Sync then waits only for the end of a long file.
	if w.dirtyBytes += n; w.dirtyBytes >= maxDirtyBytes {
		startWriteback(w.file)
		w.dirtyBytes = 0
	}
	return n, w.recordError(err)
}

// WriteAt implements [io.WriterAt].
func (w *File) WriteAt(p []byte, offset int64) (int, error) {
	n, err := w.file.WriteAt(p, offset)
	return n, w.recordError(err)
}

// Seek implements [io.Seeker].
func (w *File) Seek(offset int64, whence int) (int64, error) { return w.file.Seek(offset, whence) }

func (w *File) recordError(err error) error {
	w.err = cmp.Or(w.err, wrapWithPath(w.path, err))
	return w.err
}

// deviceWriter makes writes to a terminal or a pipe cancellable, since they can block indefinitely.
type deviceWriter struct {
	ctx  context.Context
	file *os.File
}

func (w deviceWriter) Write(p []byte) (int, error) {
	data := slices.Clone(p) // After a cancellation, the write outlives this call.
	return parallel.Await(w.ctx, func() (int, error) { return w.file.Write(data) }, nil)
}

func writeDevice(ctx context.Context, path string, write func(io.Writer) error) error {
	openDevice := func() (*os.File, error) { return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0) }
	file, err := parallel.Await(ctx, openDevice, func(file *os.File) { file.Close() })
	if err != nil {
		return err
	}
	return cmp.Or(write(deviceWriter{ctx, file}), file.Close())
}
