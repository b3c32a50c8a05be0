package api_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"hop/internal/server/servertest"
)

func TestOnlyReleasedRoutesIgnoreAnUnknownParameter(t *testing.T) {
	t.Parallel()
	released, err := os.ReadFile("../../testdata/released/api.txt")
	if err != nil {
		t.Fatal(err)
	}
	h := servertest.Start(t)
	document := servertest.JSON[struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct{ Headers map[string]struct{} }
		}
	}](h.API("GET", "/openapi.json", "").Want(200))
	inPath := regexp.MustCompile(`\{\w+\}`)
	for path, methods := range document.Paths {
		for method, operation := range methods {
			method = strings.ToUpper(method)
			documented := false
			for _, response := range operation.Responses {
				_, has := response.Headers["Hop-Ignored"]
				documented = documented || has
			}
			r := h.Do(method, inPath.ReplaceAllString(path, "none")+"?colour=red", "")
			ignored := r.Header.Get("Hop-Ignored") == "colour"
			refused := r.Status == 400 && strings.Contains(r.Body, `"field":"colour"`)
			if ignored == refused || ignored != documented {
				t.Errorf("%s %s: ignored is %t, refused %t and the header documented %t", method, path, ignored, refused, documented)
			}
			if ignored && !strings.Contains(string(released), method+" "+path+" is ") {
				t.Errorf("%s %s was never released, and must refuse an unknown parameter", method, path)
			}
		}
	}
}

func TestQueries(t *testing.T) {
	t.Parallel()
	servertest.Start(t).Run([]step{
		{Do: "GET /links?tag=a&limit=1", Status: 200, Lacks: "Hop-Ignored"},
		{Do: "GET /links?tags=a&tag=b&a%0D%0Ab,+c=1&tags=c", Status: 200, Has: "Hop-Ignored: a%0D%0Ab%2C%20c, tags\r\n"},
		{Do: "GET /links/none?domian=x", Status: 404, Has: "Hop-Ignored: domian\r\n"},
		{Do: "GET /links?" + strings.Repeat("x", 5000), Status: 200, Lacks: strings.Repeat("x", 41)},
		{Do: "GET /stats?code=a", Status: 400, Lacks: "Hop-Ignored"},
		{Do: "GET /audit?user=ada", Status: 400, Has: "which takes actor, action, workspace, from, to, limit, cursor"},
		{Do: "GET /audit?actor=ada&actor=bob", Status: 400, Has: "only once"},
		{Do: "POST /workspaces?dryRun=true", Body: `{"name":"acme"}`, Status: 400, Has: "takes none"},
		{Do: "GET /workspaces/acme", Status: 404},
		{Do: "GET /workspaces/acme/members/ada", Status: 405, Has: "Allow: PUT, DELETE\r\n"},
	})
}
