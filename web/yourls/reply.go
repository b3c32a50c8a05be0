package yourls

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"strconv"
)

// status is an HTTP status, which YOURLS repeats in the body as a string.
type status int

// reply has the fields of every action's answer.
type reply struct {
	XMLName    xml.Name  `json:"-" xml:"root"`
	Status     string    `json:"status,omitempty" xml:"status,omitempty"`
	Code       string    `json:"code,omitempty" xml:"code,omitempty"`
	Message    string    `json:"message,omitempty" xml:"message,omitempty"`
	ErrorCode  status    `json:"errorCode,omitempty,string" xml:"errorCode,omitempty"`
	StatusCode status    `json:"statusCode,omitempty,string" xml:"statusCode,omitempty"`
	URL        *created  `json:"url,omitempty" xml:"url"`
	Keyword    string    `json:"keyword,omitempty" xml:"keyword,omitempty"`
	Title      *string   `json:"title,omitempty" xml:"title"`
	ShortURL   string    `json:"shorturl,omitempty" xml:"shorturl,omitempty"`
	LongURL    string    `json:"longurl,omitempty" xml:"longurl,omitempty"`
	Link       *summary  `json:"link,omitempty" xml:"link"`
	Links      summaries `json:"links,omitempty" xml:"links,omitempty"`
	Stats      *totals   `json:"stats,omitempty" xml:"stats"`
	DBStats    *totals   `json:"db-stats,omitempty" xml:"db-stats"`
	Version    string    `json:"version,omitempty" xml:"version,omitempty"`
	DBVersion  string    `json:"db_version,omitempty" xml:"db_version,omitempty"`
	// simple is the whole of a reply in plain text.
	simple string
}

// In created and summary, IP is always empty: hop stores no address, but
// clients need the field.
type created struct {
	Keyword string `json:"keyword" xml:"keyword"`
	URL     string `json:"url" xml:"url"`
	Title   string `json:"title" xml:"title"`
	Date    string `json:"date" xml:"date"`
	IP      string `json:"ip" xml:"ip"`
}

type summary struct {
	ShortURL  string `json:"shorturl" xml:"shorturl"`
	URL       string `json:"url" xml:"url"`
	Title     string `json:"title" xml:"title"`
	Timestamp string `json:"timestamp" xml:"timestamp"`
	IP        string `json:"ip" xml:"ip"`
	Clicks    uint64 `json:"clicks" xml:"clicks"`
}

type totals struct {
	Links  int    `json:"total_links" xml:"total_links"`
	Clicks uint64 `json:"total_clicks" xml:"total_clicks"`
}

// summaries is written as the fields link_1, link_2 and so on, in that order.
type summaries []summary

func (s summaries) MarshalJSON() ([]byte, error) {
	object := []byte{'{'}
	for i := range s {
		value, err := json.Marshal(s[i])
		if err != nil {
			return nil, err
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = fmt.Appendf(object, `"link_%d":%s`, i+1, value)
	}
	return append(object, '}'), nil
}

func (s summaries) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	if err := e.EncodeToken(start); err != nil {
		return err
	}
	for i := range s {
		if err := e.EncodeElement(s[i], xml.StartElement{Name: xml.Name{Local: "link_" + strconv.Itoa(i+1)}}); err != nil {
			return err
		}
	}
	return e.EncodeToken(start.End())
}

// write sends the reply in the format asked for. An unknown one, "JSON"
// included, gives plain text, on which a WordPress plugin relies.
func (r reply) write(w http.ResponseWriter, p params) {
	format, asked := p["format"]
	code := int(cmp.Or(r.ErrorCode, http.StatusOK))
	media, body := "text/plain", []byte(r.simple)
	// A reply holds only strings and numbers, so encoding it cannot fail.
	switch callback := p.callback(); {
	case format == "xml" || !asked:
		// The Firefox add-on's pattern matches only if there is no line break.
		body, _ = xml.Marshal(r)
		media, body = "application/xml", append([]byte(`<?xml version="1.0" encoding="UTF-8"?>`), body...)
	case format == "jsonp" && callback != "":
		body, _ = json.Marshal(r)
		media, body = "application/javascript", fmt.Appendf(nil, "%s(%s)", callback, body)
	case format == "json" || format == "jsonp":
		body, _ = json.Marshal(r)
		media = "application/json"
	}
	w.Header().Set("Content-Type", media+"; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_, _ = w.Write(body)
}
