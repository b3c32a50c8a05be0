package doctor

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	probeTimeout = 5 * time.Second

	baseCheck, proxyCheck = check("base-url"), check("proxy")
)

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
	pass, proof, err := d.credentials(ctx, strconv.FormatInt(d.Now().Unix(), 10))
	request, requestErr := http.NewRequestWithContext(ctx, http.MethodGet, d.Base.String()+EchoPath, nil)
	if err := errors.Join(err, requestErr); err != nil {
		return nil, baseCheck.finds(Skipped, "%s was not tried: %v", d.Base, err)
	}
	request.Header.Set(passHeader, pass)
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
	case strings.HasSuffix(location, EchoPath):
		return baseCheck.finds(Problem, "%s redirects to %.200s.", d.Base, strings.TrimSuffix(location, EchoPath)).
			mend("Set --base-url to the URL at which the proxy serves hop.")
	case location != "":
		// That is a sign-in page, or hop's own not-found URL for a path that has lost its start.
		return baseCheck.finds(Problem, "%s does not lead to hop's own pages, but to %.200s.", d.Base, location).
			mend("The proxy must let short links past any sign-in, and pass the path unchanged, with any sub-path still on it.")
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
		return proxyCheck.finds(Skipped, "No request arrived by way of the base URL.")
	case !proxied:
		return proxyCheck.finds(OK, "Requests arrive without a proxy.")
	case !a.Named:
		f := proxyCheck.finds(Problem, "The proxy does not send %s, so all of its visitors count as one, from no country.", d.ClientIPHeader)
		if len(a.Headers) > 0 {
			f.Detail += " It sends " + strings.Join(a.Headers, ", ") + "."
		}
		return f.mend("Make it send the visitor's address in that header, or name another with --client-ip-header.")
	case a.Relay.IsValid():
		return proxyCheck.finds(Problem, "Requests also pass a proxy at %s that is not trusted, so hop takes its address for the visitor's.", a.Relay).
			mend("Add %s to --trusted-proxies, or for a CDN all of its published ranges.", a.Relay)
	case !strings.EqualFold((&url.URL{Host: a.Host}).Hostname(), d.Base.Hostname()):
		return proxyCheck.finds(Warning, "The proxy changes the Host header to %.100s, so hop cannot tell its domains apart.", a.Host).
			mend("Make it pass Host on. In nginx: proxy_set_header Host $http_host;")
	}
	return proxyCheck.finds(OK, "The proxy at %s is trusted, and sends %s.", a.Peer, d.ClientIPHeader)
}
