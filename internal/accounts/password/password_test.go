package password

import (
	"strings"
	"testing"
	"testing/synctest"
)

// reference is the test vector of the Argon2 reference implementation for "password".
const reference = "$argon2id$v=19$m=256,t=2,p=1$c29tZXNhbHQ$nf65EOgLrQMR/uIPnA4rEsF5h7TKyQwu9U1bMCHGi/4"

func TestHash(t *testing.T) {
	hash := Hash("caf\u00e9 au lait")
	if !strings.HasPrefix(hash, "$argon2id$v=19$m=19456,t=2,p=1$") || hash == Hash("caf\u00e9 au lait") {
		t.Errorf("%s is not a salted argon2id hash", hash)
	}
	for plain, want := range map[string]bool{
		"caf\u00e9 au lait": true, "cafe\u0301 au lait": true, "cafe au lait": false, "caf\u00e9 au lait ": false, "": false,
	} {
		if got := Check(hash, plain); got != want {
			t.Errorf("Check(%q) = %v", plain, got)
		}
	}
	if !Check(reference, "password") {
		t.Error("the reference hash does not match")
	}
}

func TestUnusableHashes(t *testing.T) {
	for _, edit := range [][2]string{
		{reference, ""}, {reference, "password"}, {"argon2id", "argon2i"}, {"v=19", "v=16"},
		{"m=256", "m=4000000000"}, {"t=2", "t=0"}, {"t=2", "t=99999"}, {"p=1", "p=0"}, {"p=1", "p=1,x=2"},
		{"nf65EOgLrQMR/uIPnA4rEsF5h7TKyQwu9U1bMCHGi/4", ""}, {"c29tZXNhbHQ", "?"},
	} {
		hash := strings.Replace(reference, edit[0], edit[1], 1)
		if _, _, _, ok := parse(hash); ok || Check(hash, "password") {
			t.Errorf("%q was accepted", hash)
		}
	}
}

func TestEveryCheckWaitsForASlot(t *testing.T) {
	shared := slots
	defer func() { slots = shared }()
	for _, hash := range []string{reference, ""} {
		synctest.Test(t, func(t *testing.T) {
			slots = make(chan struct{}, 1)
			slots <- struct{}{}
			done := make(chan bool, 1)
			go func() { done <- Check(hash, "password") }()
			synctest.Wait()
			if len(done) > 0 {
				t.Errorf("the check of %q did not wait", hash)
			}
			<-slots
			<-done
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(reference)
	f.Fuzz(func(t *testing.T, hash string) {
		if c, _, sum, ok := parse(hash); ok && (c.memory > maxMemory || c.passes == 0 || c.lanes == 0 || len(sum) == 0) {
			t.Errorf("%q was accepted as %v", hash, c)
		}
	})
}

func BenchmarkHash(b *testing.B) {
	for b.Loop() {
		Hash("correct horse")
	}
}
