package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesHead = `hop includes the following works, each under its own terms.

IP Geolocation by DB-IP (https://db-ip.com): the IP to Country Lite database, as converted by
the ip-location-db project, under CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/).

The map of the world is made with Natural Earth (public domain), as converted by world-atlas:

Copyright 2013-2019 Michael Bostock

Permission to use, copy, modify, and/or distribute this software for any purpose
with or without fee is hereby granted, provided that the above copyright notice
and this permission notice appear in all copies.

THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
THIS SOFTWARE.
`

var legalName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)`)

// thirdPartyNotices gathers the licences of Go and of all that is linked into
// the target's program. A module without one stops the release.
func thirdPartyNotices(t target) ([]byte, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	list, err := output(t.env(), "go", "list", "-deps", "-f", format, ".")
	if err != nil {
		return nil, err
	}
	goroot, err := output(nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	dirs := map[string][]string{"Go": {strings.TrimSpace(string(goroot))}}
	for line := range strings.Lines(string(list)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		// A package may bring a licence of its own, anywhere below its module's root.
		for dir := fields[len(fields)-1]; len(fields) == 3 && len(dir) >= len(fields[1]); dir = filepath.Dir(dir) {
			dirs[fields[0]] = append(dirs[fields[0]], dir)
		}
	}

	notices := []byte(noticesHead)
	for _, work := range slices.Sorted(maps.Keys(dirs)) {
		texts, err := legalTexts(slices.Compact(slices.Sorted(slices.Values(dirs[work]))))
		if err != nil {
			return nil, err
		}
		if len(texts) == 0 {
			return nil, fmt.Errorf("%s has no licence file", work)
		}
		notices = fmt.Appendf(notices, "\n%s\n%s\n%[1]s\n\n%[3]s\n", strings.Repeat("=", 78), work, strings.Join(texts, "\n"))
	}
	return notices, nil
}

func legalTexts(dirs []string) (texts []string, err error) {
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if name := entry.Name(); legalName.MatchString(name) && !entry.IsDir() && filepath.Ext(name) != ".go" {
				text, err := os.ReadFile(filepath.Join(dir, name))
				if err != nil {
					return nil, err
				}
				texts = append(texts, string(text))
			}
		}
	}
	return texts, nil
}
