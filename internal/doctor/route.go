package doctor

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	// passHeader shows that a request comes from a doctor of the same installation.
	passHeader   = "Hop-Doctor"
	passLife     = 5 * time.Minute
	probeTimeout = 5 * time.Second

	baseCheck, proxyCheck = check("base-url"), check("proxy")
)

// arrival is how the doctor's request looked to the server.
type arrival struct {
	// Proof is the answer to the request's pass.
	Proof   string     `json:"proof"`
	Host    string     `json:"host"`
	Peer    netip.Addr `json:"peer"`
	Trusted bool       `json:"trusted"`
	// Headers are those that came with it of the ones that proxies add.
	Headers []string `json:"headers"`
	// Named says whether the server's ClientIPHeader came with it.
	Named bool `json:"named"`
}

// sign uses a key that every node has, and that exists without a write, as on a full disk.
func (d *Doctor) sign(ctx context.Context, text string) (string, error) {
	key, err := store.Secret(ctx, d.Store, "visitor")
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte("doctor " + text))
	return fmt.Sprintf("%x", mac.Sum(nil)), err
}

// Echo answers EchoPath for a request from a peer. It tells nothing to anyone
// but this installation's doctor.
func (d *Doctor) Echo(w http.ResponseWriter, r *http.Request, peer netip.Addr, trusted bool) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set(passHeader, "seen")
	stamp, signature, _ := strings.Cut(r.Header.Get(passHeader), ".")
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	if d.Now().Sub(time.Unix(seconds, 0)).Abs() < passLife {
		want, err := d.sign(r.Context(), stamp)
		proof, proofErr := d.sign(r.Context(), "proof "+stamp)
		if err == nil && proofErr == nil && hmac.Equal([]byte(signature), []byte(want)) {
			a := arrival{Proof: proof, Host: r.Host, Peer: peer, Trusted: trusted, Named: r.Header.Get(d.ClientIPHeader) != ""}
			for _, name := range []string{"X-Forwarded-For", "X-Real-Ip", "Forwarded", "X-Forwarded-Proto", "Via"} {
				if r.Header.Get(name) != "" {
					a.Headers = append(a.Headers, name)
				}
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(a) // it fails only when the doctor has gone
			return
		}
	}
	http.Error(w, `This path is for "hop doctor".`, http.StatusForbidden)
}

// checkRoute checks the way from the base URL to this installation.
func (d *Doctor) checkRoute(ctx context.Context) []Finding {
	if !d.serving.Load() {
		return []Finding{
			d.unlessLocal(baseCheck.finds(Skipped, "No server is running here, so %s was not tried.", d.Base)),
			proxyCheck.finds(Skipped, "No server is running here."),
		}
	}
	a, base := d.probe(ctx)
	return []Finding{base, d.checkProxy(a)}
}

// unlessLocal replaces a finding with a warning if the base URL is of no use to other machines.
func (d *Doctor) unlessLocal(f Finding) Finding {
	if addr, _ := netip.ParseAddr(d.Base.Hostname()); d.Base.Hostname() != "localhost" && !addr.IsLoopback() {
		return f
	}
	return baseCheck.finds(Warning, "Short links start with %s, which works only on this machine.", d.Base).
		mend("Set --base-url to the URL that visitors use, such as https://go.example.com.")
}

// probe asks the base URL, and returns no arrival unless this installation answered.
func (d *Doctor) probe(ctx context.Context) (*arrival, Finding) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	stamp := strconv.FormatInt(d.Now().Unix(), 10)
	pass, err := d.sign(ctx, stamp)
	proof, proofErr := d.sign(ctx, "proof "+stamp)
	request, requestErr := http.NewRequestWithContext(ctx, http.MethodGet, d.Base.String()+EchoPath, nil)
	if err := errors.Join(err, proofErr, requestErr); err != nil {
		return nil, baseCheck.finds(Skipped, "%s was not tried: %v", d.Base, err)
	}
	request.Header.Set(passHeader, stamp+"."+pass)
	// A transport alone follows no redirect, and this one uses no proxy.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	var certificate *tls.CertificateVerificationError
	if errors.As(err, &certificate) {
		return nil, baseCheck.finds(Problem, "The certificate of %s is not accepted: %v", d.Base, certificate.Err).
			mend("Give the proxy a valid certificate for %s. For a private authority, set SSL_CERT_FILE.", d.Base.Hostname())
	}
	if err != nil {
		return nil, baseCheck.finds(Problem, "%s does not answer: %v", d.Base, err).
			mend("Correct --base-url, its DNS record or the proxy. If only this machine cannot reach its own public address, all may be well.")
	}
	defer response.Body.Close()

	var a arrival
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&a) == nil && a.Proof == proof {
		return &a, d.unlessLocal(baseCheck.finds(OK, "%s leads to this hop.", d.Base))
	}
	return nil, d.misled(response)
}

// misled explains an answer that is not this installation's.
func (d *Doctor) misled(response *http.Response) Finding {
	switch location := response.Header.Get("Location"); {
	case response.Header.Get(passHeader) != "":
		return baseCheck.finds(Problem, "%s leads to another hop, with other links.", d.Base).
			mend("Correct --base-url, or the address to which the proxy passes requests.")
	case location != "":
		return baseCheck.finds(Problem, "%s redirects to %.200s.", d.Base, strings.TrimSuffix(location, EchoPath)).
			mend("Set --base-url to the URL at which the proxy serves hop, and let short links past any sign-in.")
	case response.StatusCode >= http.StatusInternalServerError:
		return baseCheck.finds(Problem, "%s answers with status %d.", d.Base, response.StatusCode).
			mend("Make the proxy pass requests to the address on which hop listens.")
	}
	return baseCheck.finds(Problem, "%s does not lead to hop's own pages: status %d.", d.Base, response.StatusCode).
		mend("Correct --base-url. The proxy must pass the path unchanged, with any sub-path still on it.")
}

func (d *Doctor) checkProxy(a *arrival) Finding {
	proxied := a != nil && (d.Base.Scheme == "https" || a.Named || len(a.Headers) > 0 || !strings.EqualFold(a.Host, d.Base.Host))
	untrusted := d.untrusted.Load()
	if proxied && !a.Trusted {
		untrusted = &a.Peer
	}
	switch {
	case untrusted != nil:
		return proxyCheck.finds(Problem, "The proxy at %s is not trusted, so all of its visitors count as one, from no country.", untrusted).
			mend("Add %s, or its network, to --trusted-proxies.", untrusted)
	case a == nil:
		return proxyCheck.finds(Skipped, "The base URL does not lead here.")
	case !proxied:
		return proxyCheck.finds(OK, "Requests arrive without a proxy.")
	case !a.Named:
		f := proxyCheck.finds(Problem, "The proxy does not send %s, so all of its visitors count as one, from no country.", d.ClientIPHeader)
		if len(a.Headers) > 0 {
			f.Detail += " It sends " + strings.Join(a.Headers, ", ") + "."
		}
		return f.mend("Make it send the visitor's address in that header, or name another with --client-ip-header.")
	case !strings.EqualFold(a.Host, d.Base.Host):
		return proxyCheck.finds(Warning, "The proxy changes the Host header to %.100s, so hop cannot tell its domains apart.", a.Host).
			mend("Make it pass Host on. In nginx: proxy_set_header Host $http_host;")
	}
	return proxyCheck.finds(OK, "The proxy at %s is trusted, and sends %s.", a.Peer, d.ClientIPHeader)
}
