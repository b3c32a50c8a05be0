package analytics

import (
	"bytes"
	"hash/maphash"
	"math/bits"
	"sync/atomic"

	"hop/store"
)

// agent is what a User-Agent header says: the device, browser and system of
// store.Traits, the bot flag, and in the next higher bit the previewer flag.
type agent uint32

const (
	botAgent     = agent(store.BotTraits)
	previewAgent = agent(1 << store.TraitBits)
	agentBits    = store.TraitBits + 1

	// maxAgent is how much of a header is read. Real ones are shorter.
	maxAgent = 640
)

func (a agent) traits() store.Traits { return store.Traits(a &^ previewAgent) }

// agentCache remembers recent headers in a table of fixed size without
// pointers. An entry holds an agent in its low bits, and its header's hash in the rest.
// The hash's seed is secret, so nobody can make their header collide with another's.
type agentCache struct {
	seed    maphash.Seed
	entries [1 << 14]atomic.Uint64
}

func (c *agentCache) lookup(header []byte) agent {
	header = header[:min(len(header), maxAgent)]
	hash := maphash.Bytes(c.seed, header) | 1<<63
	entry := &c.entries[hash%uint64(len(c.entries))]
	if known := entry.Load(); (known^hash)>>agentBits == 0 {
		return agent(known & (1<<agentBits - 1))
	}
	a := classify(header)
	entry.Store(hash>>agentBits<<agentBits | uint64(a))
	return a
}

// classify reads a header in time proportional to its length, without regular
// expressions or allocation. A flood of new headers therefore gets the same results as any other traffic.
func classify(header []byte) agent {
	var buffer [maxAgent]byte
	text := buffer[:copy(buffer[:], header)]
	for i, c := range text {
		text[i] = lower(c)
	}
	found := vocabulary.scan(text)
	if found.hints&previewHint != 0 {
		return botAgent | previewAgent
	}
	if found.isBot() {
		return botAgent
	}
	found.recognizeIPad()
	system, browser := agentSystems[0], agentBrowsers[0]
	if found.systems != 0 {
		system = agentSystems[bits.TrailingZeros32(found.systems)]
	}
	if found.browsers != 0 {
		browser = agentBrowsers[bits.TrailingZeros32(found.browsers)]
	}
	if browser.name == "Safari" && system.name != "iOS" && system.name != "macOS" {
		browser = agentBrowsers[0] // every WebKit browser claims to be Safari
	}
	device := system.device
	switch {
	case found.hints&applianceHint != 0:
		device = store.Other
	case found.hints&tabletHint != 0 && system.name != "Windows": // where "Tablet PC" is a library
		device = string(Tablet)
	case found.hints&mobileHint != 0:
		device = string(Mobile)
	case system.name == "Android" && found.browsers != 0 && bytes.HasPrefix(text, []byte("mozilla")):
		device = string(Tablet) // browsers on Android phones all say "Mobile"
	}
	d, _ := store.DeviceTrait.Named(device)
	b, _ := store.BrowserTrait.Named(browser.name)
	s, _ := store.SystemTrait.Named(system.name)
	return agent(d | b | s)
}

func lower(c byte) byte {
	if c-'A' < 26 {
		return c + 'a' - 'A'
	}
	return c
}

// matches is what the terms in a header stand for. Browsers and systems have
// a bit for each place in their lists.
type matches struct {
	browsers, systems uint32
	hints             hint
}

// recognizeIPad corrects a header that names a Macintosh along with something
// that only iOS has. It is an iPad's, unless it names an iPhone.
func (m *matches) recognizeIPad() {
	if m.hints&macintoshHint == 0 || m.hints&iosOnlyHint == 0 && m.systems&iosSystem == 0 {
		return
	}
	m.systems |= iosSystem
	if m.hints&iPhoneHint == 0 {
		m.hints |= tabletHint
	}
}

func (m *matches) isBot() bool {
	switch {
	case m.hints&botHint != 0:
		return true
	case m.hints&compatibleHint != 0 && m.hints&oldBrowserHint == 0:
		return true
	}
	return m.systems == 0 && m.browsers == 0 && m.hints&(mobileHint|applianceHint|oldBrowserHint) == 0
}

// term is a piece of text to look for.
type term struct {
	text string
	// starts says that no letter or digit may come before it, which keeps it
	// from matching inside a model number, and ends that no letter may follow.
	starts, ends bool
	matches
}

// termIndex holds the terms under a hash of their first three bytes, longest first.
type termIndex struct {
	first [1<<12 + 1]uint16
	terms []term
}

func termHash[T string | []byte](text T) uint32 {
	return (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16) * 0x9e3779b1 >> 20
}

// scan finds the terms in lower-case text. A term that stands for nothing hides
// its text from the others, so that the phone maker "cubot" is not taken for "bot".
func (x *termIndex) scan(text []byte) matches {
	var all matches
	letter := func(i int) bool { return i < len(text) && text[i]-'a' < 26 }
	inWord := func(i int) bool { return i > 0 && (letter(i-1) || text[i-1]-'0' < 10) }
	for i := 0; i+3 <= len(text); i++ {
		hash := termHash(text[i:])
		for j := x.first[hash]; j < x.first[hash+1]; j++ {
			t := &x.terms[j]
			end := i + len(t.text)
			if end > len(text) || string(text[i:end]) != t.text || t.starts && inWord(i) || t.ends && letter(end) {
				continue
			}
			if t.matches == (matches{}) {
				i = end - 1
				break
			}
			all.browsers |= t.browsers
			all.systems |= t.systems
			all.hints |= t.hints
		}
	}
	return all
}
