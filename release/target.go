package main

import (
	"fmt"
	"slices"
	"strings"
)

// target is a system and a processor, by Go's names.
type target struct{ os, arch string }

func (t target) String() string { return t.os + "/" + t.arch }

// label is the target's part of a file's name.
func (t target) label() string {
	if t.arch == "arm" {
		return t.os + "_armv7"
	}
	return t.os + "_" + t.arch
}

func (t target) program() string {
	if t.os == "windows" {
		return "hop.exe"
	}
	return "hop"
}

func (t target) hasDeb() bool { return t.os == "linux" }

// debArch is the processor by Debian's name.
func (t target) debArch() string {
	if t.arch == "arm" {
		return "armhf"
	}
	return t.arch
}

func (t target) env() []string {
	return []string{"CGO_ENABLED=0", "GOOS=" + t.os, "GOARCH=" + t.arch, "GOARM=7", "GOARM64=v8.0", "GOAMD64=v1"}
}

func allTargets() []target {
	return []target{{"linux", "amd64"}, {"linux", "arm64"}, {"linux", "arm"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}}
}

func chooseTargets(names []string) ([]target, error) {
	if len(names) == 0 {
		return allTargets(), nil
	}
	var chosen []target
	for _, name := range names {
		system, arch, _ := strings.Cut(name, "/")
		if !slices.Contains(allTargets(), target{system, arch}) {
			return nil, fmt.Errorf("%q is not one of the targets %v", name, allTargets())
		}
		chosen = append(chosen, target{system, arch})
	}
	return chosen, nil
}
