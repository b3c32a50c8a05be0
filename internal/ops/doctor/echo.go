package doctor

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"hop/store"
)

const (
	// EchoPath is where, below the base URL, a server tells the doctor how its request arrived.
	EchoPath = "/-/doctor"
	// tokenHeader shows that a request comes from a doctor of the same installation.
	tokenHeader   = "Hop-Doctor"
	tokenLifetime = 5 * time.Minute
)

// echoReply is how the doctor's request looked to the server.
type echoReply struct {
	// Proof is the answer to the request's token.
	Proof   string     `json:"proof"`
	Host    string     `json:"host"`
	Peer    netip.Addr `json:"peer"`
	Trusted bool       `json:"trusted"`
	// Headers names the usual proxy headers that the request had.
	Headers []string `json:"headers"`
	// HasClientIP says whether the server's ClientIPHeader came with the request.
	HasClientIP bool `json:"named"`
	// UntrustedProxy is a proxy further out than Peer that is not trusted, if there is one.
	UntrustedProxy netip.Addr `json:"relay"`
}

// credentials returns the token of a request made at a Unix time, and the proof
// that answers it. Their key is one that every node has, and that exists
// without a write, as on a full disk.
func (d *Doctor) credentials(ctx context.Context, stamp string) (token, proof string, err error) {
	key, err := store.Secret(ctx, d.Store, "visitor")
	sign := func(text string) string {
		mac := hmac.New(sha256.New, key[:])
		mac.Write([]byte("doctor " + text))
		return hex.EncodeToString(mac.Sum(nil))
	}
	return stamp + "." + sign(stamp), sign("proof " + stamp), err
}

// Echo answers EchoPath for a request from a peer. It tells nothing to anyone
// but this installation's doctor.
func (d *Doctor) Echo(w http.ResponseWriter, r *http.Request, peer netip.Addr, trusted bool) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(tokenHeader, "seen")
	proof, ok := d.authenticate(r)
	if !ok {
		http.Error(w, `This path is for "hop doctor".`, http.StatusForbidden)
		return
	}
	chain := strings.Join(r.Header.Values(d.ClientIPHeader), ",")
	a := echoReply{Proof: proof, Host: r.Host, Peer: peer, Trusted: trusted, HasClientIP: chain != ""}
	for _, name := range []string{"X-Forwarded-For", "X-Real-Ip", "Forwarded", "X-Forwarded-Proto", "Via"} {
		if r.Header.Get(name) != "" {
			a.Headers = append(a.Headers, name)
		}
	}
	// The doctor sends no such header, so the first entry is its own address and all others are proxies'.
	_, relays, _ := strings.Cut(chain, ",")
	if relay, _ := d.Proxies.Walk(peer, relays); relay != peer && !d.Proxies.Contains(relay) {
		a.UntrustedProxy = relay
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(a) // it fails only when the doctor has gone
}

// authenticate returns the proof for a request whose token is genuine and recent.
func (d *Doctor) authenticate(r *http.Request) (proof string, ok bool) {
	given := r.Header.Get(tokenHeader)
	stamp, _, _ := strings.Cut(given, ".")
	seconds, _ := strconv.ParseInt(stamp, 10, 64) // what is no number is not recent
	if d.Now().Sub(time.Unix(seconds, 0)).Abs() >= tokenLifetime {
		return "", false
	}
	token, proof, err := d.credentials(r.Context(), stamp)
	return proof, err == nil && hmac.Equal([]byte(given), []byte(token))
}
