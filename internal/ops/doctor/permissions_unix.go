//go:build unix

package doctor

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"

	"hop/internal/platform/shell"
)

const permissionsCheck = check("permissions")

func (f *Files) checkPermissions() []Finding {
	if findings := append(f.checkData(), f.checkConfig()...); len(findings) > 0 {
		return findings
	}
	return []Finding{permissionsCheck.result(OK, "Neither the data nor a secret in the settings file is open to other users.")}
}

// checkData opens no file, since closing the store's LOCK would release it.
func (f *Files) checkData() (findings []Finding) {
	if f.Data == "" {
		return nil
	}
	const c = permissionsCheck
	dir, err := os.Stat(f.Data)
	if err != nil {
		return []Finding{c.result(Skipped, "The data directory cannot be examined: %v", err)}
	}
	word, owner := shell.Word(f.Data), dir.Sys().(*syscall.Stat_t)
	if user := os.Geteuid(); user != 0 && user != int(owner.Uid) && syscall.Access(f.Data, readWriteEnter) != nil {
		return []Finding{c.result(Problem, "%s belongs to user %d, and hop is running as user %d.", f.Data, owner.Uid, user).
			withAdvice("Run the command with sudo, or give the directory to the user that serves it.")}
	}
	if dir.Mode().Perm()&0o007 != 0 {
		findings = append(findings, c.result(Warning, "Every user can enter %s, which holds keys and password hashes.", f.Data).withAdvice("chmod 700 %s", word))
	}
	// A volume that root owns and shares with a group is meant to hold other users' files.
	shared := dir.Mode().Perm()&0o020 != 0
	_ = filepath.WalkDir(f.Data+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // files come and go, and a closed directory was judged before it was read
		}
		if entry.Name() == "lost+found" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return nil //nolint:nilerr // it has gone
		case !shared && info.Sys().(*syscall.Stat_t).Uid != owner.Uid:
			findings = append(findings, c.result(Problem, "%s does not belong to the data directory's owner, so the service may be unable to use it.", path).
				withAdvice("chown -R %d:%d %s", owner.Uid, owner.Gid, word))
		case info.Mode().Perm()&0o600 != 0o600 || info.IsDir() && info.Mode().Perm()&0o100 == 0:
			findings = append(findings, c.result(Problem, "%s is closed to its own owner.", path).withAdvice("chmod -R u+rwX %s", word))
		default:
			return nil
		}
		return fs.SkipAll
	})
	return findings
}

// readWriteEnter is R_OK, W_OK and X_OK.
const readWriteEnter = 7

func (f *Files) checkConfig() []Finding {
	info, err := os.Stat(f.Config)
	if err != nil || !info.Mode().IsRegular() || info.Mode().Perm()&0o004 == 0 {
		return nil
	}
	// The file has been loaded already, so these fail only if it has just changed.
	text, _ := os.ReadFile(f.Config)
	text, _ = unicode.UTF8BOM.NewDecoder().Bytes(text)
	var keys map[string]any
	_ = toml.Unmarshal(text, &keys)
	held := slices.DeleteFunc(slices.Clone(f.Secrets), func(key string) bool { return keys[key] == nil })
	if len(held) == 0 {
		return nil
	}
	return []Finding{permissionsCheck.result(Warning, "Every user can read %s, which sets %s.", f.Config, strings.Join(held, " and ")).
		withAdvice("Leave it readable by the service's user or group, and run: chmod o-r %s", shell.Word(f.Config))}
}
