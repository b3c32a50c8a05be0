package server_test

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/server/servertest"
	"hop/web/api"
)

const erasedName = "Zoë.Quixote@example.org"

// mentions returns the places in a backup that hold the word, in any case, with some of what surrounds them.
func mentions(t *testing.T, hop *servertest.Hop, word string) (found []string) {
	t.Helper()
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	const header, number = len("hop backup\n") + 2 + 8 + 4, 4
	var content []byte
	for rest := []byte(hop.API("GET", "/backup", "").Want(200).Body)[header:]; len(rest) > 0; {
		end := number + int(binary.BigEndian.Uint32(rest))
		content, err = decoder.DecodeAll(rest[number:end], content)
		if err != nil {
			t.Fatal(err)
		}
		rest = rest[end+number:]
	}
	for i := range len(content) - len(word) {
		if bytes.EqualFold(content[i:i+len(word)], []byte(word)) {
			found = append(found, string(content[max(i-80, 0):min(i+40, len(content))]))
		}
	}
	return found
}

// leaveTraces has a person do one of everything that stores a name, and returns their client.
func leaveTraces(t *testing.T, hop *servertest.Hop) servertest.Client {
	ctx := t.Context()
	receiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	hop.Run([]servertest.Step{
		{Do: "POST /workspaces", Body: `{"name":"acme"}`, Status: 201},
		{Do: "POST /channels", Body: `{"kind":"inbox","events":["link.created","link.changed"]}`, Status: 201},
		{Do: "POST /invitations", Body: `{"role":"member","email":"` + erasedName + `"}`, Status: 201},
	})
	hop.Create(`{"url":"https://example.com/","alias":"others"}`)
	identity := accounts.Identity{Issuer: "https://sso.example", Subject: "quixote-17", Name: erasedName, Role: access.Admin}
	if _, err := hop.Accounts.SignInIdentity(ctx, identity, "Firefox on Linux"); err != nil {
		t.Fatal(err)
	}
	token, err := hop.Accounts.CreateToken(ctx, access.Local(), accounts.NewToken{Name: "laptop", User: erasedName})
	if err != nil {
		t.Fatal(err)
	}
	person := hop.With(token.Secret)
	person.Run([]servertest.Step{
		{Do: "POST /users", Body: `{"name":"root","role":"admin"}`, Status: 201},
		{Do: "PUT /workspaces/acme/members/" + erasedName, Body: `{"role":"manager"}`, Status: 200},
		{Do: "POST /channels", Body: `{"kind":"inbox","events":["link.created"]}`, Status: 201},
		{Do: "POST /channels", Body: `{"kind":"webhook","target":"` + receiver.URL + `","workspace":"acme","name":"For ` + erasedName + `"}`, Status: 201},
		{Do: "POST /links", Body: `{"url":"https://example.com/own","alias":"own"}`, Headers: []string{"Idempotency-Key: 1"}, Status: 201},
		{Do: "POST /links", Body: `{"url":"https://example.com/","alias":"shared","workspace":"acme"}`, Status: 201},
		{Do: "POST /links", Body: `{"url":"https://example.com/","alias":"given"}`, Status: 201},
		{Do: "POST /links", Body: `{"url":"https://example.com/","alias":"purged"}`, Status: 201},
		{Do: "PATCH /links/given", Body: `{"owner":"root"}`, Status: 200},
		{Do: "PATCH /links/others", Body: `{"title":"Edited"}`, Status: 200},
		{Do: "DELETE /links/purged?purge=true", Status: 204},
		{Do: "POST /shares", Body: `{"filter":{"tag":"print"}}`, Status: 201},
		{Do: "POST /tokens", Body: `{"name":"deploy"}`, Status: 201},
		{Do: "POST /invitations", Body: `{"role":"guest","workspace":"acme","workspaceRole":"viewer"}`, Status: 201},
		{Do: "POST /domains", Body: `{"host":"go.acme.example"}`, Status: 201},
		{Do: "POST /import", Body: "code,url,owner\nimported,https://example.com/," + strings.ToUpper(erasedName) + "\n", Status: 200},
	})
	hop.API("POST", "/channels", `{"kind":"inbox","events":["summary.weekly"],"summaryFilter":{"owner":"`+erasedName+`"}}`).Want(201)
	hop.API("POST", "/shares", `{"link":"own"}`).Want(201)
	hop.API("POST", "/shares", `{"filter":{"owner":"`+erasedName+`"}}`).Want(201)
	hop.API("GET", "/export?owner="+erasedName, "").Want(200)
	hop.With("").Do("POST", "/-/login", "password=wrong&name="+erasedName, "Content-Type: application/x-www-form-urlencoded").Want(401)
	return person
}

func TestNoBackupHoldsAnErasedName(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		hop := on.Start(t)
		person := leaveTraces(t, hop)
		if n := len(mentions(t, hop, "quixote")); n < 30 {
			t.Fatalf("before the erasure, the search finds the name only %d times", n)
		}
		hop.As("member", access.Member).API("DELETE", "/users/"+erasedName+"?erase=true", "").Want(403)

		pseudonym := hop.API("DELETE", "/users/"+erasedName+"?erase=true", "").Want(204).Header.Get(api.ErasedHeader)
		for _, place := range mentions(t, hop, "quixote") {
			t.Errorf("the backup still has %q", place)
		}
		person.API("GET", "/links", "").Want(401)
		hop.Run([]servertest.Step{
			{Do: "/own", Status: 302, To: "https://example.com/own"},
			{Do: "GET /links/own", Status: 200, Has: `"owner":"` + pseudonym + `"`},
			{Do: "GET /links/others/history", Status: 200, Has: pseudonym},
			{Do: "GET /audit?action=user.erased", Status: 200, Has: `"target":"` + pseudonym + `"`},
			{Do: "GET /audit?action=domain.added", Status: 200, Has: `"actor":"` + pseudonym + `"`},
			{Do: "GET /check", Status: 200, Has: `"problems":[]`},
			{Do: "DELETE /users/" + erasedName + "?erase=true", Status: 404, Has: "erased already"},
			{Do: "DELETE /users/local?erase=true", Status: 400},
			{Do: "POST /users", Body: `{"name":"` + erasedName + `"}`, Status: 201},
			{Do: "GET /links?owner=" + erasedName, Status: 200, Has: `"links":[]`},
		})
	})
}

func TestErasureLeavesOtherNamesAndHopsOwnWords(t *testing.T) {
	t.Parallel()
	hop := servertest.Start(t)
	hop.As("admin", access.Admin).Create(`{"url":"https://example.com/admin","alias":"first"}`)
	hop.As("admin.two", access.Admin).Create(`{"url":"https://example.com/","alias":"second"}`)
	hop.Run([]servertest.Step{
		{Do: "DELETE /users/admin", Status: 204},
		{Do: "DELETE /users/ADMIN?erase=true", Status: 204},
		{Do: "GET /links/first", Status: 200, Has: "example.com/admin", Lacks: `"owner":"admin"`},
		{Do: "GET /links/second", Status: 200, Has: `"owner":"admin.two"`},
		{Do: "GET /audit?action=token.created", Status: 200, Has: "of admin.two, role admin,", Lacks: "of admin,"},
	})
}
