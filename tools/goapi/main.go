// Command goapi checks, with apidiff, that Go code written against hop's last
// release still compiles.
//
//	goapi [-renew] MODULE_DIRECTORY BASELINE
//
// The baseline is a zip file with the export data of each released package outside
// internal/. With -renew, a module that passes becomes the new baseline.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

// extension follows the import path in the name of each file of the baseline.
const extension = ".export"

func main() {
	renew := flag.Bool("renew", false, "make the module the new baseline")
	flag.Parse()
	if err := run(flag.Arg(0), flag.Arg(1), *renew); err != nil {
		fmt.Fprintln(os.Stderr, "goapi:", err)
		os.Exit(1)
	}
}

func run(dir, baseline string, renew bool) error {
	current, err := load(dir)
	if err != nil {
		return fmt.Errorf("loading the packages in %s: %w", dir, err)
	}
	released, err := readBaseline(baseline)
	firstRelease := renew && errors.Is(err, fs.ErrNotExist)
	if err != nil && !firstRelease {
		return fmt.Errorf("reading the baseline: %w", err)
	}
	if breaks := compare(released, current); len(breaks) > 0 {
		return fmt.Errorf("these changes break code written against the release:\n%s", strings.Join(breaks, "\n"))
	}
	if renew {
		return writeBaseline(baseline, current)
	}
	fmt.Printf("the %d released Go packages are compatible\n", len(released))
	return nil
}

// load returns all of a module's packages.
func load(dir string) ([]*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, err
	}
	var all []*types.Package
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			return nil, p.Errors[0]
		}
		all = append(all, p.Types)
	}
	return all, nil
}

func readBaseline(path string) ([]*types.Package, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var all []*types.Package
	for _, entry := range archive.File {
		data, err := fs.ReadFile(archive, entry.Name)
		if err != nil {
			return nil, err
		}
		importPath := strings.TrimSuffix(entry.Name, extension)
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, importPath)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", importPath, err)
		}
		all = append(all, p)
	}
	return all, nil
}

func writeBaseline(path string, all []*types.Package) error {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, p := range all {
		if p.Name() == "main" || isInternal(p.Path()) || p.Scope().Len() == 0 {
			continue
		}
		entry, err := archive.Create(p.Path() + extension)
		if err != nil {
			return err
		}
		if err := gcexportdata.Write(entry, token.NewFileSet(), p); err != nil {
			return fmt.Errorf("%s: %w", p.Path(), err)
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, data.Bytes(), 0o644)
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }
