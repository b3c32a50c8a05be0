package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// file is one file of an archive. Its name has slashes.
type file struct {
	name       string
	data       []byte
	executable bool
}

func (f file) mode() fs.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}

// readFiles returns the files that match, by their paths below dir. Each pattern must match.
func readFiles(dir string, patterns ...string) ([]file, error) {
	root := os.DirFS(dir)
	var files []file
	for _, pattern := range patterns {
		names, _ := fs.Glob(root, pattern) // a bad pattern matches nothing
		if len(names) == 0 {
			return nil, fmt.Errorf("there is no %s", filepath.Join(dir, pattern))
		}
		for _, name := range names {
			data, err := fs.ReadFile(root, name)
			if err != nil {
				return nil, err
			}
			files = append(files, file{name: name, data: data})
		}
	}
	return files, nil
}

// writeFiles writes the files below dir, with modes that do not depend on the umask.
func writeFiles(dir string, files []file) error {
	for _, f := range files {
		path := filepath.Join(dir, f.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := errors.Join(os.WriteFile(path, f.data, f.mode()), os.Chmod(path, f.mode())); err != nil {
			return err
		}
	}
	return nil
}

// under returns the files moved into a directory.
func under(dir string, files []file) (moved []file) {
	for _, f := range files {
		f.name = dir + "/" + f.name
		moved = append(moved, f)
	}
	return moved
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

// tarball gives the files to root, and lists each directory before its files.
func tarball(files []file, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	var err error
	w, listed := tar.NewWriter(&out), map[string]bool{}
	add := func(h tar.Header, data []byte) {
		h.Size, h.ModTime, h.Uname, h.Gname, h.Format = int64(len(data)), date, "root", "root", tar.FormatGNU
		headerErr := w.WriteHeader(&h)
		_, dataErr := w.Write(data)
		err = errors.Join(err, headerErr, dataErr)
	}
	for _, f := range files {
		for i, c := range f.name {
			dir := f.name[:i+1]
			if c == '/' && !listed[dir] {
				listed[dir] = true
				add(tar.Header{Typeflag: tar.TypeDir, Name: dir, Mode: 0o755}, nil)
			}
		}
		add(tar.Header{Typeflag: tar.TypeReg, Name: f.name, Mode: int64(f.mode())}, f.data)
	}
	err = errors.Join(err, w.Close())
	return gzipped(out.Bytes()), err
}

func zipped(files []file, date time.Time) ([]byte, error) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: date}
		header.SetMode(f.mode())
		entry, err := w.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(f.data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
