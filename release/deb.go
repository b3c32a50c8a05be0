package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// packDeb has nfpm build the Debian package that deb/nfpm.yaml describes.
func (r *release) packDeb(t target, binary file, docs []file) error {
	debian, err := readFiles("release", "deb/*")
	if err != nil {
		return err
	}
	files := slices.Concat([]file{binary}, debian, under("doc", docs), under("completions", r.completions))
	for _, page := range r.manuals {
		files = append(files, file{name: "man/" + page.name + ".gz", data: gzipped(page.data)})
	}
	dir := filepath.Join(r.work, t.label(), "package")
	if err := writeFiles(dir, files); err != nil {
		return err
	}

	// With -n, go builds the tool and prints its path, so that it can run in another directory.
	nfpm, err := output(nil, "go", "-C", "tools", "tool", "-n", "nfpm")
	if err != nil {
		return err
	}
	cmd := exec.Command(strings.TrimSpace(string(nfpm)), "package", "--config", "deb/nfpm.yaml", "--target", "hop.deb")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(),
		// To dpkg, a tilde sorts before the release and a hyphen starts a revision.
		"DEB_VERSION="+strings.ReplaceAll(r.version[1:], "-", "~"),
		"DEB_ARCH="+t.debArch(),
		"DEB_MAINTAINER="+r.maintainer,
		fmt.Sprint("SOURCE_DATE_EPOCH=", r.date.Unix()),
	)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("running nfpm: %w\n%s", err, out)
	}
	deb, err := os.ReadFile(filepath.Join(dir, "hop.deb"))
	if err != nil {
		return err
	}
	return r.publish("hop_"+r.version[1:]+"_"+t.debArch()+".deb", deb)
}
