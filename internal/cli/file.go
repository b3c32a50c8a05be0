package cli

import (
	"context"
	"io"
	"os"

	"hop/internal/platform/fault"
	"hop/internal/platform/localpath"
)

// inputFile is a file that a command reads, whose size is negative if it is not a regular file.
type inputFile struct {
	io.ReadCloser
	size int64
}

// openInput opens a file that the user named, or standard input for "-".
func (p *program) openInput(name string) (inputFile, error) {
	if name == "-" {
		return inputFile{io.NopCloser(p.stdin), -1}, nil
	}
	if err := localpath.Check(name); err != nil {
		return inputFile{}, err
	}
	file, err := os.Open(name)
	if err != nil {
		return inputFile{}, fault.New(fault.Invalid, "%v", err)
	}
	info, err := file.Stat()
	switch {
	case err == nil && info.IsDir():
		file.Close()
		return inputFile{}, fault.New(fault.Invalid, "%s is a directory; name a file", name)
	case err == nil && info.Mode().IsRegular():
		return inputFile{file, info.Size()}, nil
	}
	return inputFile{file, -1}, nil
}

// until returns the file with reads that fail once ctx ends, even while they wait
// for a pipe or a terminal. The caller still closes the original.
func (f inputFile) until(ctx context.Context) inputFile {
	if f.size >= 0 {
		return f
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, f)
		w.CloseWithError(err)
	}()
	return inputFile{r, f.size}
}

// readFile is os.ReadFile for a name that the user gave.
func readFile(name string) ([]byte, error) {
	if err := localpath.Check(name); err != nil {
		return nil, err
	}
	return os.ReadFile(name)
}
