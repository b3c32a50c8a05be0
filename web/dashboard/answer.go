package dashboard

import (
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/json"
	"maps"
	"net/http"
)

// maxStoredAnswer bounds an answer after compression. Only a page that repeats a huge form is larger.
const maxStoredAnswer = 256 << 10

// answer is the response to a form, as it is stored for the form's repeats.
type answer struct {
	Status int         `json:"status"`
	Header http.Header `json:"header"`
	Body   string      `json:"body"`
	// Session is the id of the session that sent the form, if its route needs one.
	Session string `json:"session"`
}

func (a *answer) isPage() bool { return a.Body != "" }

// cookie returns the value that the answer gives a cookie.
func (a *answer) cookie(name string) string {
	for _, c := range (&http.Response{Header: a.Header}).Cookies() {
		if c.Name == name {
			return cookieValue(c)
		}
	}
	return ""
}

func (a *answer) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.Header)
	w.WriteHeader(a.Status)
	_, _ = w.Write([]byte(a.Body)) // it fails only once the client has gone
}

// encode returns nil for an answer that is too large to store.
func (a *answer) encode() []byte {
	var out bytes.Buffer
	compressor, _ := flate.NewWriter(&out, flate.BestSpeed) // the level is valid
	if json.NewEncoder(compressor).Encode(a) != nil || compressor.Close() != nil || out.Len() > maxStoredAnswer {
		return nil
	}
	return out.Bytes()
}

func decodeAnswer(stored []byte) (*answer, error) {
	a := new(answer)
	return a, json.NewDecoder(flate.NewReader(bytes.NewReader(stored))).Decode(a)
}

// answerRecorder holds a response back until it has been stored. A download
// changes nothing and may be large, so it goes straight to the client.
type answerRecorder struct {
	client    http.ResponseWriter
	status    int
	body      bytes.Buffer
	streaming bool
}

func (w *answerRecorder) Header() http.Header { return w.client.Header() }

func (w *answerRecorder) WriteHeader(status int) {
	if w.status != 0 {
		return
	}
	w.status = status
	w.streaming = w.Header().Get("Content-Disposition") != ""
	if w.streaming {
		w.client.WriteHeader(status)
	}
}

func (w *answerRecorder) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	if w.streaming {
		return w.client.Write(p)
	}
	return w.body.Write(p)
}

func (w *answerRecorder) answer(session string) *answer {
	return &answer{Status: cmp.Or(w.status, http.StatusOK), Header: w.Header(), Body: w.body.String(), Session: session}
}

// send passes on what was held back.
func (w *answerRecorder) send() {
	if !w.streaming {
		w.answer("").send(w.client)
	}
}
