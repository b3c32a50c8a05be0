//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const browser = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"

// node is a running "hop serve".
type node struct {
	machine
	token string

	addr    string
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
	client  *http.Client
	// ending stops new connections, since the port may pass to a stranger.
	ending *atomic.Bool
}

var listening = regexp.MustCompile(`"msg":"listening".*"address":"([^"]+)"`)

// serve starts a server whose API is called with the token.
func (m machine) serve(token string, flags ...string) *node {
	m.t.Helper()
	n := m.launch(token, flags...)
	n.awaitListener()
	return n
}

func (m machine) launch(token string, flags ...string) *node {
	m.t.Helper()
	n := &node{machine: m, token: token, logPath: filepath.Join(tempDir(m.t), "log"), exited: make(chan struct{}), ending: new(atomic.Bool)}
	log, err := os.Create(n.logPath)
	must(m.t, err)
	defer log.Close()
	n.cmd = m.command(context.Background(), append([]string{"serve", "--listen=127.0.0.1:0", "--log-format=json"}, flags...)...)
	n.cmd.Stderr = log
	must(m.t, n.cmd.Start())
	go func() {
		_ = n.cmd.Wait()
		close(n.exited)
	}()
	n.client = &http.Client{
		Timeout:       waitLimit,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{MaxIdleConnsPerHost: 100, DialContext: func(context.Context, string, string) (net.Conn, error) {
			return n.dial()
		}},
	}
	m.t.Cleanup(func() {
		n.kill()
		n.client.CloseIdleConnections()
		log := n.log()
		if m.t.Failed() {
			m.t.Logf("the log of %s ends:\n%s", n.addr, log[max(len(log)-2000, 0):])
		}
	})
	return n
}

func (n *node) awaitListener() {
	n.t.Helper()
	eventually(n.t, "the server to listen", func() bool {
		select {
		case <-n.exited:
			n.t.Fatalf("hop serve: %v", n.cmd.ProcessState)
		default:
		}
		found := listening.FindStringSubmatch(n.log())
		if found != nil {
			n.addr = found[1]
		}
		return found != nil
	})
}

func (n *node) dial() (net.Conn, error) {
	if n.ending.Load() {
		return nil, errors.New("the server was told to end")
	}
	return net.DialTimeout("tcp", n.addr, waitLimit)
}

func (n *node) log() string {
	text, _ := os.ReadFile(n.logPath) // what is missing fails the caller's check
	return string(text)
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	eventually(n.t, "the log to say "+text, func() bool { return strings.Contains(n.log(), text) })
}

func (n *node) signal(s syscall.Signal) {
	n.ending.Store(true)
	_ = n.cmd.Process.Signal(s) // fails only if it has exited
}

func (n *node) kill() {
	n.signal(syscall.SIGKILL)
	<-n.exited
}

// stop sends SIGTERM, which must end the server cleanly.
func (n *node) stop() {
	n.t.Helper()
	n.signal(syscall.SIGTERM)
	equal(n.t, "the exit code after SIGTERM", n.awaitExit(), 0)
}

func (n *node) awaitExit() int {
	n.t.Helper()
	select {
	case <-n.exited:
	case <-time.After(waitLimit):
		n.t.Fatal("the server does not stop")
	}
	return n.cmd.ProcessState.ExitCode()
}

// peakMiB returns the most memory that the process has had resident.
func (n *node) peakMiB() int {
	n.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", n.cmd.Process.Pid))
	must(n.t, err)
	kib, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1])
	must(n.t, err)
	return kib >> 10
}

// answer has the status 0, and the error as its body, if none came.
type answer struct {
	status   int
	location string
	body     string
}

// send takes headers as names and values in turn.
func (n *node) send(method, path, body string, headers ...string) answer {
	request, err := http.NewRequest(method, "http://"+n.addr+path, strings.NewReader(body))
	if err != nil {
		return answer{body: err.Error()}
	}
	request.Header.Set("User-Agent", browser)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := n.client.Do(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, response.Header.Get("Location"), string(reply)}
}

func (n *node) visit(code string, headers ...string) answer {
	return n.send(http.MethodGet, "/"+code, "", headers...)
}

func (n *node) submit(path, form string) answer {
	return n.send(http.MethodPost, path, form, "Content-Type", "application/x-www-form-urlencoded")
}

// redirectsTo makes one visit, which must be redirected to the URL.
func (n *node) redirectsTo(code, url string, headers ...string) {
	n.t.Helper()
	if got := n.visit(code, headers...); got.status != http.StatusFound || got.location != url {
		n.t.Fatalf("/%s: want a redirect to %s, got %d %s%.200s", code, url, got.status, got.location, got.body)
	}
}

func (n *node) awaitReady() {
	n.t.Helper()
	eventually(n.t, "the server to be ready", func() bool { return n.visit("-/ready").status == http.StatusOK })
}

func (n *node) api(method, path, body string, headers ...string) answer {
	return n.send(method, "/api/v1"+path, body, append(headers, "Authorization", "Bearer "+n.token, "Content-Type", "application/json")...)
}

// call makes an API call that must succeed, and returns the reply.
func (n *node) call(method, path, body string) answer {
	n.t.Helper()
	got := n.api(method, path, body)
	if got.status/100 != 2 {
		n.t.Fatalf("%s %s %.200s: %d %s", method, path, body, got.status, got.body)
	}
	return got
}

// decode gives the zero value for a reply that is not a T.
func decode[T any](a answer) (value T) {
	_ = json.Unmarshal([]byte(a.body), &value)
	return value
}

type link struct {
	Code, URL                   string
	Version, Clicks, ClicksLeft int
}

type stats struct {
	Clicks, Visitors, Bots int
	Referrers              []struct {
		Name   string
		Clicks int
	}
}

type problem struct{ Code, Detail string }

func to(url string) string { return fmt.Sprintf(`{"url":%q}`, url) }

// create returns the code of a new link.
func (n *node) create(body string) string {
	n.t.Helper()
	return decode[link](n.call(http.MethodPost, "/links", body)).Code
}

func (n *node) link(code string) link {
	n.t.Helper()
	return decode[link](n.call(http.MethodGet, "/links/"+code, ""))
}

func (n *node) stats(path string) stats {
	n.t.Helper()
	return decode[stats](n.call(http.MethodGet, path+"/stats", ""))
}

func (n *node) allLinks() map[string]link {
	n.t.Helper()
	all := map[string]link{}
	for cursor := ""; ; {
		listed := decode[struct {
			Links []link
			Next  string
		}](n.call(http.MethodGet, "/links?limit=1000&cursor="+cursor, ""))
		for _, l := range listed.Links {
			all[l.Code] = l
		}
		cursor = listed.Next
		if cursor == "" {
			return all
		}
	}
}

// fails checks that an answer is a problem with the status and the code.
func (n *node) fails(what string, got answer, status int, code string) {
	n.t.Helper()
	if got.status != status || decode[problem](got).Code != code {
		n.t.Errorf("%s: want %d %s, got %d %.300s", what, status, code, got.status, got.body)
	}
}

// with returns the same server, called with another token.
func (n *node) with(token string) *node {
	other := *n
	other.token = token
	return &other
}
