package main

import (
	"crypto/md5"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const control = `Package: hop
Version: %s
Architecture: %s
Maintainer: %s
Installed-Size: %d
Depends: passwd, init-system-helpers (>= 1.54)
Recommends: ca-certificates
Section: web
Priority: optional
Description: URL shortener in one binary
 hop shortens links, redirects their visitors and counts the clicks. It has
 embedded storage, a command line, a JSON API and a dashboard.
`

// packDeb writes a Debian package, which is an ar archive of a format version
// and two tarballs.
func (r *release) packDeb(t target, binary file, papers []file) error {
	files, err := r.installedFiles(binary, papers)
	if err != nil {
		return err
	}
	scripts, err := readFiles("release/deb", "postinst", "prerm", "postrm")
	if err != nil {
		return err
	}
	for i := range scripts {
		scripts[i].executable = true
	}
	var sums []byte
	size := 0
	for _, f := range files {
		sums, size = fmt.Appendf(sums, "%x  %s\n", md5.Sum(f.data), f.name), size+len(f.data)
	}
	// To dpkg, a tilde sorts before the release and a hyphen starts a revision.
	version, arch := strings.ReplaceAll(r.version[1:], "-", "~"), t.arch
	if arch == "arm" {
		arch = "armhf"
	}
	about, aboutErr := tarball(under(".", append(scripts,
		file{name: "control", data: fmt.Appendf(nil, control, version, arch, r.maintainer, size>>10)},
		file{name: "conffiles", data: []byte("/etc/hop/hop.toml\n/etc/logrotate.d/hop\n")},
		file{name: "md5sums", data: sums},
	)), r.date)
	data, dataErr := tarball(under(".", files), r.date)
	if err := errors.Join(aboutErr, dataErr); err != nil {
		return err
	}

	deb := []byte("!<arch>\n")
	for _, member := range []file{{name: "debian-binary", data: []byte("2.0\n")}, {name: "control.tar.gz", data: about}, {name: "data.tar.gz", data: data}} {
		deb = fmt.Appendf(deb, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", member.name, r.date.Unix(), 0, 0, "100644", len(member.data), member.data)
		if len(deb)%2 == 1 {
			deb = append(deb, '\n')
		}
	}
	return r.publish("hop_"+r.version[1:]+"_"+arch+".deb", deb)
}

func (r *release) installedFiles(binary file, papers []file) ([]file, error) {
	sources, err := readFiles("release/deb", "hop.toml", "logrotate")
	if err != nil {
		return nil, err
	}
	places := map[string]string{
		"hop":                        "usr/bin/hop",
		"deploy/systemd/hop.service": "usr/lib/systemd/system/hop.service",
		"deploy/systemd/hop.socket":  "usr/lib/systemd/system/hop.socket",
		"hop.toml":                   "etc/hop/hop.toml",
		"logrotate":                  "etc/logrotate.d/hop",
		"hop.bash":                   "usr/share/bash-completion/completions/hop",
		"_hop":                       "usr/share/zsh/vendor-completions/_hop",
		"hop.fish":                   "usr/share/fish/vendor_completions.d/hop.fish",
		"LICENSE":                    "usr/share/doc/hop/copyright",
	}
	files := under("usr/share/doc/hop", papers)
	for _, f := range slices.Concat([]file{binary}, sources, r.completions, papers) {
		if f.name = places[f.name]; f.name != "" {
			files = append(files, f)
		}
	}
	for _, page := range r.manuals {
		files = append(files, file{name: "usr/share/man/man1/" + page.name + ".gz", data: gzipped(page.data)})
	}
	return files, nil
}
