package api_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"hop/internal/access"
	"hop/internal/notify"
	"hop/internal/server/servertest"
)

func TestChannelRoutes(t *testing.T) {
	servertest.OnEachStore(t, func(t *testing.T, on servertest.Store) {
		down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
		defer down.Close()
		hop := on.Start(t, servertest.Config(t, servertest.NoBurstLimit))
		admin, member, nobody := hop.Client, hop.As("member", access.Member), hop.With("")
		webhook := `{"kind":"webhook","target":"` + down.URL + `/in","quiet":"1:00-2:00"}`
		channel := "/channels/" + servertest.JSON[notify.Channel](admin.API("POST", "/channels", webhook).Want(201)).ID
		delivery := "/deliveries/" + servertest.JSON[notify.Delivery](admin.API("POST", channel+"/test", "").Want(200)).ID
		for _, row := range []struct {
			as                 servertest.Client
			method, path, body string
			status             int
			// want is part of the reply, or after "!" must not be.
			want string
		}{
			{nobody, "GET", "/channels", "", 401, "unauthorized"},
			{member, "GET", "/channels", "", 200, `{"channels":[]}`},
			{member, "GET", channel, "", 404, "not_found"},
			{member, "GET", delivery, "", 404, "not_found"},
			{member, "GET", "/deliveries", "", 200, `{"deliveries":[]}`},
			{member, "POST", "/channels", webhook, 400, "private address"},
			{member, "POST", "/channels", `{"kind":"inbox","events":["disk.low"]}`, 403, "only an admin"},
			{member, "POST", "/channels", `{"kind":"inbox","owner":"admin-token"}`, 400, `"field":"owner"`},
			{member, "POST", "/channels", `{"kind":"slack","target":"https://chat.example.com/T/hush","events":[]}`, 201, `"target":"https://chat.example.com/…","events":[]`},
			{member, "PATCH", "/channels/slack", `{"tz":"+05:30"}`, 200, `"events":[],"tz":"+05:30"`},
			{member, "PATCH", "/channels/slack", `{"summaryFilter":{"tag":"a"}}`, 200, `"summaryFilter":{"tag":"a"}`},
			{member, "PATCH", "/channels/slack", `{"summaryFilter":{"campaign":"b"}}`, 200, `"summaryFilter":{"campaign":"b"}`},
			{member, "PATCH", "/channels/slack", `{"quiet":"1:00-2:00"}`, 200, `"summaryFilter":{"campaign":"b"}`},
			{member, "PATCH", "/channels/slack", `{"summaryFilter":{"tags":"a"}}`, 400, "not a condition"},
			{member, "PATCH", "/channels/slack", `{"summaryFilter":{"owner":"admin-token"}}`, 400, `"field":"summaryFilter.owner"`},
			{member, "PATCH", "/channels/slack", `{"summaryFilter":null}`, 200, "!summaryFilter"},
			{member, "POST", "/channels", `{"kind":"inbox"}`, 201, `"events":["link.reported",`},
			{member, "POST", "/channels/inbox/test", "", 200, `"status":"delivered"`},
			{member, "GET", "/inbox", "", 200, `"read":false}],"unread":1}`},
			{member, "POST", "/inbox/read", `{"ids":[]}`, 204, ""},
			{member, "GET", "/inbox", "", 200, `"unread":1`},
			{admin, "GET", "/inbox", "", 200, `{"messages":[],"unread":0}`},
			{member, "POST", "/inbox/read", `{}`, 204, ""},
			{member, "GET", "/inbox?limit=1", "", 200, `"read":true}],"unread":0}`},

			{admin, "GET", "/channels", "", 200, "!secret"},
			{admin, "PATCH", channel, `{"name":"ci","events":["link.deleted"]}`, 200, "!secret"},
			{admin, "PATCH", "/channels/ci", `{"quiet":null}`, 200, `"events":["link.deleted"],"tz":"UTC","quiet":""`},
			{admin, "PATCH", channel, `{"secret":null}`, 200, `"secret":"whsec_`},
			{admin, "PATCH", channel, `{"kind":"ntfy"}`, 400, "keeps its kind"},
			{admin, "GET", "/deliveries?status=dead&channel=ci", "", 200, "502 Bad Gateway"},
			{admin, "GET", "/deliveries?status=delivered", "", 200, "!502"},
			{admin, "GET", "/deliveries?limit=1", "", 200, `"next":"`},
			{admin, "GET", "/deliveries?status=lost", "", 400, "pending, delivered, dead"},
			{admin, "POST", channel + "/replay", "", 200, `{"replayed":0}`},
			{admin, "POST", delivery + "/replay", "", 200, `"status":"pending"`},
			{admin, "DELETE", channel, "", 204, ""},
			{admin, "GET", delivery, "", 404, "no delivery"},
			{admin, "GET", "/channels/%00", "", 404, "no channel"},
			{nobody, "GET", "/openapi.json", "", 200, "replayDelivery"},
		} {
			got := row.as.API(row.method, row.path, row.body)
			text, absent := strings.CutPrefix(row.want, "!")
			if got.Status != row.status || strings.Contains(got.Body, text) == absent {
				t.Errorf("%s %s %s: got %d %.400s; want %d and %s", row.method, row.path, row.body, got.Status, got.Body, row.status, row.want)
			}
		}
	})
}
