package store

import (
	"fmt"
	"slices"
)

// Other is the name of detail that was folded away, or that has no name of its own.
const Other = "other"

// Trait is one of the things that Traits holds.
type Trait uint8

// The traits of a visitor that have a fixed set of names.
const (
	CountryTrait Trait = iota
	DeviceTrait
	BrowserTrait
	SystemTrait
)

// Traits packs a code for each Trait, and the bot flag, into TraitBits bits.
// In each trait the code 0 is unknown, named "", and 1 is Other.
type Traits uint32

const (
	// BotTraits is the flag that sets bots apart from people.
	BotTraits Traits = 1 << 25
	// OtherTraits is a person whose every trait is Other.
	OtherTraits Traits = 1<<0 | 1<<10 | 1<<13 | 1<<20
	// TraitBits is how many low bits of Traits are in use.
	TraitBits = 26
)

// A name's place in its list is stored, so the lists only ever grow at the end.
// Countries follow from their two letters.
var traitFields = [...]struct {
	shift, bits uint8
	label       string
	names       []string
}{
	CountryTrait: {0, 10, "country", []string{"", Other}},
	DeviceTrait:  {10, 3, "device", []string{"", Other, "desktop", "mobile", "tablet"}},
	BrowserTrait: {13, 7, "browser", []string{
		"", Other, "Chrome", "Safari", "Firefox", "Edge", "Opera", "Samsung Internet", "Internet Explorer",
		"Vivaldi", "Brave", "DuckDuckGo", "Yandex", "UC Browser", "Huawei Browser", "Mi Browser", "WebView",
		"Facebook", "Instagram", "TikTok", "LinkedIn", "Snapchat", "WeChat", "LINE", "Google App",
	}},
	SystemTrait: {20, 5, "system", []string{
		"", Other, "Windows", "macOS", "Linux", "ChromeOS", "Android", "iOS", "HarmonyOS", "BSD",
	}},
}

const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

// Mask returns the bits of Traits that hold the trait.
func (t Trait) Mask() Traits { return (1<<traitFields[t].bits - 1) << traitFields[t].shift }

// Codes returns the number of each Trait. All are below 1,024.
func (t Traits) Codes() (country, device, browser, system int) {
	return int(t & 1023), int(t >> 10 & 7), int(t >> 13 & 127), int(t >> 20 & 31)
}

// Of returns the trait's name in a set of traits.
func (t Trait) Of(in Traits) string { return t.Name(int(in & t.Mask() >> traitFields[t].shift)) }

// Names returns the trait's names, without unknown and Other. Countries are
// not listed: any two capital letters are one.
func (t Trait) Names() []string { return slices.Clone(traitFields[t].names[2:]) }

// Name returns the name that goes with a code. One from a later release is Other.
func (t Trait) Name(code int) string {
	names := traitFields[t].names
	if code < len(names) {
		return names[code]
	}
	if pair := code - len(names); t == CountryTrait && pair < 26*26 {
		return countryNames[2*pair : 2*pair+2]
	}
	return Other
}

// countryNames is "AAABAC...ZZ", so that naming a country allocates nothing.
var countryNames = func() string {
	pairs := make([]byte, 0, 2*26*26)
	for i := range 26 * 26 {
		pairs = append(pairs, letters[i/26], letters[i%26])
	}
	return string(pairs)
}()

// Named returns the Traits that hold this name alone, and false if the trait
// has no such name.
func (t Trait) Named(name string) (Traits, bool) {
	field := &traitFields[t]
	if t == CountryTrait && len(name) == 2 && name[0]-'A' < 26 && name[1]-'A' < 26 {
		return 2 + Traits(name[0]-'A')*26 + Traits(name[1]-'A'), true
	}
	code := slices.Index(field.names, name)
	return Traits(max(code, 0)) << field.shift, code >= 0
}

// String returns the trait's JSON name.
func (t Trait) String() string { return traitFields[t].label }

func (c Combination) traits() (Traits, error) {
	var all Traits
	if c.Bot {
		all = BotTraits
	}
	for t, name := range [...]string{c.Country, c.Device, c.Browser, c.System} {
		one, ok := Trait(t).Named(name)
		if !ok {
			return 0, fmt.Errorf("%.40q is not a known %s", name, Trait(t))
		}
		all |= one
	}
	return all, nil
}
