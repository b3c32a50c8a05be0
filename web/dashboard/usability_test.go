package dashboard_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hop/internal/access"
	"hop/internal/domains"
	"hop/internal/links"
	"hop/store"
)

func unsavedChanges(browser context.Context, t *testing.T) {
	hop := startBehindProxy(t)
	mia, b := signIn(t, hop, "mia", access.Member), newTab(browser, t, hop)
	b.enter(mia)
	l := mia.shorten(awkwardDraft())
	must(hop.Links.SetStatus(t.Context(), mia.caller, l.Ref(), links.AnyVersion, store.StatusDisabled))
	edit := pageOf(l) + "/edit"
	asked := func(want int64, when string) {
		t.Helper()
		if got := b.questions.Swap(0); got != want {
			t.Fatalf("%s, the browser asked %d times, want %d", when, got, want)
		}
	}

	b.decline.Store(true)
	b.open(edit)
	b.leave(click(".tabs [href$=history]"))
	asked(0, "with nothing typed")

	b.open(edit)
	b.do(keys("#f-title", "typed"), click("[value=enable]"), click(".tabs [href$=history]"), click("[aria-label='Sign out']"))
	run(b, chromedp.Evaluate[chromedp.Void]("location.reload()"))
	b.await("document.getElementById('f-title').value.includes('typed')")
	asked(4, "with a change typed")

	b.leave(click("[name=arrangeVariants][value='remove 1']"))
	b.do(click(".tabs [href$=history]"))
	asked(1, "after a row was removed")
	b.leave(click("#save"))
	b.shows(".notice", "Saved")
	b.leave(keys("#f-title", "x"), click(".save [data-discard]"))
	asked(0, "on saving and cancelling")

	b.decline.Store(false)
	b.open("/-/links")
	b.leave(keys("#f-url", "http://"+kb.Enter))
	b.leave(click(".links .name"))
	asked(1, "on leaving a refused form")
}

func listByKeyboard(browser context.Context, t *testing.T) {
	hop := startBehindProxy(t)
	ada, b := signIn(t, hop, "ada", access.Admin), newTab(browser, t, hop)
	b.enter(ada)
	ada.importLinks(0, 1001)
	tickRow21 := chromedp.Steps(chromedp.Focus(chromedp.CSS(".links > li:nth-child(21) input")), chromedp.KeyEvent(" "))

	b.open("/-/links?sort=oldest")
	b.shows("#total", "1,001 links")
	b.do(tickRow21, chromedp.KeyEvent(kb.Enter))
	b.await("document.activeElement.id === 'bulk'")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.await("document.activeElement.checked")
	b.leave(chromedp.KeyEvent(kb.Tab + kb.Enter + kb.Tab + kb.Tab + kb.Enter))
	b.shows(".notice", "Disabled 1 link")
	b.leave(tickRow21, keys("#bulk [name=tag]", "one, two"+kb.Enter))
	b.await("document.querySelectorAll('.links .tag').length === 2")
}

// onAPhone checks the pages about links at 360 pixels, with a long host, also with text of twice the size.
func onAPhone(browser context.Context, t *testing.T) {
	hop := startBehindProxy(t)
	ada, b := signIn(t, hop, "ada", access.Admin), newTab(browser, t, hop)
	b.enter(ada)
	b.do(chromedp.EmulateViewport(360, 740))
	sale := pageOf(furnish(t, hop, ada))
	d := draft("autumn-newsletter-second-edition", "https://example.com/")
	d.Domain = must(hop.Domains.Add(t.Context(), ada.caller, "links.marketing.example.org", domains.DomainSettings{})).Host
	recordClicks(hop, ada.shorten(d).ID, 900, hop.Now())
	shoot := func(name string) {
		if *screenshots != "" {
			must(0, os.WriteFile(filepath.Join(*screenshots, "phone-"+name+".png"), run(b, chromedp.CaptureScreenshot()), 0o600))
		}
	}

	b.open("/-/links")
	b.await("[...document.querySelectorAll('.name')].every((name) => name.scrollWidth <= name.clientWidth)")
	b.await("[...document.querySelectorAll('.tick')].every((tick) => Math.min(tick.offsetWidth, tick.offsetHeight) >= 44)")
	const positions = "[...document.querySelectorAll('.links > li')].map((row) => row.getBoundingClientRect().y + scrollY).join()"
	before := run(b, chromedp.Evaluate[string](positions))
	b.do(click(".links .tick"))
	b.await("document.getElementById('bulk').checkVisibility() && %s === %q", positions, before)
	shoot("ticked")

	for name, path := range map[string]string{
		"list": "/-/links", "analytics": "/-/analytics", "missed": "/-/missed", "new": "/-/new",
		"link": sale, "edit": sale + "/edit", "routing": sale + "/routing", "history": sale + "/history",
		"revert": sale + "/revert?to=1", "preview": "/spring-sale+",
	} {
		b.open(path)
		run(b, chromedp.Evaluate[chromedp.Void]("document.documentElement.style.fontSize = '200%'"))
		if got := run(b, chromedp.Evaluate[int64]("document.documentElement.scrollWidth")); got > 360 {
			t.Errorf("with large text, %s is %d pixels wide", name, got)
		}
		b.await(`[...document.querySelectorAll('.figures dd')].every((number) =>
			number.offsetHeight < 2 * parseFloat(getComputedStyle(number).fontSize))`)
		b.await(`[...document.querySelectorAll('.chart .tick')].map((date) => date.getBoundingClientRect())
			.filter((box) => box.width).every((box, i, all) => !i || all[i - 1].right < box.left)`)
		if *screenshots != "" {
			must(0, os.WriteFile(filepath.Join(*screenshots, "large-"+name+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}
