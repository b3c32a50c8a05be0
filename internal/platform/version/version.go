// Package version says which hop this is.
package version

import "runtime/debug"

// release is set by the linker in a release build.
var release string

// String returns the release's version, or else what the Go toolchain knows of the source.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.0.0-dev"
}
