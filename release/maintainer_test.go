package main

import (
	"errors"
	"testing"
)

func TestMaintainer(t *testing.T) {
	const git = "From Git <git@example.com> 1798214091 +0000\n"
	for _, row := range []struct{ name, address, git, want string }{
		{"Test Builder", "builder@example.com", "", "Test Builder <builder@example.com>"},
		{"", "Test Builder <builder@example.com>", "", "Test Builder <builder@example.com>"},
		{"Zoë B.", "Other <builder@example.com>", "", "Zoë B. <builder@example.com>"},
		{"", "builder@example.com", git, "From Git <builder@example.com>"},
		{"", "", git, "From Git <git@example.com>"},
		{"", "", "", ""},
		{"Test Builder", "no address", git, ""},
		{"Two\nDepends: lines", "builder@example.com", git, ""},
	} {
		env := map[string]string{"DEBFULLNAME": row.name, "DEBEMAIL": row.address}
		got, err := maintainer(func(name string) string { return env[name] }, func() (string, error) {
			if row.git == "" {
				return "", errors.New("git knows nobody")
			}
			return row.git, nil
		})
		if got != row.want || (err == nil) != (row.want != "") {
			t.Errorf("%+v: got %q, %v", row, got, err)
		}
	}
}
