package store

import "bytes"

// Label is something that is kept of a visit as free text. A Trait, in contrast,
// has a fixed set of names.
type Label uint8

// The labels. Their numbers are stored, so a new one goes at the end.
const (
	ReferrerLabel Label = iota
	VariantLabel
	RegionLabel
	CityLabel
	UTMSourceLabel
)

var labelFields = [...]struct {
	// fold is the step at which a small combination loses the label.
	fold FoldStep
	// foldsEmpty says that folding also turns an empty value into Other.
	foldsEmpty bool
	field      func(*Combination) *string
}{
	ReferrerLabel:  {foldReferrer, true, func(c *Combination) *string { return &c.Referrer }},
	VariantLabel:   {foldVariant, true, func(c *Combination) *string { return &c.Variant }},
	RegionLabel:    {foldRegion, false, func(c *Combination) *string { return &c.Region }},
	CityLabel:      {foldCity, false, func(c *Combination) *string { return &c.City }},
	UTMSourceLabel: {foldUTMSource, false, func(c *Combination) *string { return &c.UTMSource }},
}

// Combination counts the visits that agree in everything that is kept of them.
// An empty name is unknown, or for Referrer a direct visit.
type Combination struct {
	Referrer  string `json:"referrer,omitempty"`
	Country   string `json:"country,omitempty"`
	Device    string `json:"device,omitempty"`
	Browser   string `json:"browser,omitempty"`
	System    string `json:"system,omitempty"`
	Variant   string `json:"variant,omitempty"`
	Region    string `json:"region,omitempty"`
	City      string `json:"city,omitempty"`
	UTMSource string `json:"utmSource,omitempty"`
	Bot       bool   `json:"bot,omitempty"`
	Count     uint64 `json:"count"`
}

// LabelCount returns the number of labels, for a loop to range over.
func LabelCount() Label { return Label(len(labelFields)) }

// Labels holds a value for each Label, in their order, each as a length and its text.
// Values that are missing at the end are empty.
type Labels []byte

// Append adds the value of the next label.
func (l Labels) Append(value []byte) Labels { return appendSection(l, value) }

// Get returns one label's value, which shares memory with l.
func (l Labels) Get(label Label) []byte {
	var value []byte
	rest := []byte(l)
	for range label + 1 {
		value, rest, _ = cutSection(rest)
	}
	return value
}

// noLabels is the trimmed form of labels that are all empty.
var noLabels = Labels{0, 0}

// Trim returns the one form that equal labels share: the referrer and the variant,
// and then the others up to the last that is not empty. l must hold at least those two, or nothing.
func (l Labels) Trim() Labels {
	if len(l) == 0 {
		return noLabels
	}
	end := 0
	for label, rest := ReferrerLabel, []byte(l); len(rest) > 0; label++ {
		var value []byte
		value, rest, _ = cutSection(rest)
		if label <= VariantLabel || len(value) > 0 {
			end = len(l) - len(rest)
		}
	}
	return l[:end]
}

// count returns the number of values, or -1 if l is malformed.
func (l Labels) count() (n int) {
	for rest := []byte(l); len(rest) > 0; n++ {
		var ok bool
		if _, rest, ok = cutSection(rest); !ok {
			return -1
		}
	}
	return n
}

// compare orders labels by their first value, then by their second, and so on.
func (l Labels) compare(other Labels) int {
	for x, y := []byte(l), []byte(other); len(x)+len(y) > 0; {
		var first, second []byte
		first, x, _ = cutSection(x)
		second, y, _ = cutSection(y)
		if order := bytes.Compare(first, second); order != 0 {
			return order
		}
	}
	return 0
}

var otherName = []byte(Other)

// AppendFolded appends l to dst, trimmed, and with Other for the values that are
// lost up to and including a step.
func (l Labels) AppendFolded(dst Labels, step FoldStep) Labels {
	start := len(dst)
	rest := []byte(l)
	for i := range labelFields {
		var value []byte
		value, rest, _ = cutSection(rest)
		if f := &labelFields[i]; f.fold <= step && (len(value) > 0 || f.foldsEmpty) {
			value = otherName
		}
		dst = dst.Append(value)
	}
	return dst[:start+len(dst[start:].Trim())]
}

// losesAt reports whether a step folds a label that the earlier steps left alone.
func (l Labels) losesAt(step FoldStep) bool {
	for i := range labelFields {
		if f := &labelFields[i]; f.fold == step && (f.foldsEmpty || len(l.Get(Label(i))) > 0) {
			return true
		}
	}
	return false
}

// OtherLabels returns labels whose every value is Other.
func OtherLabels() (l Labels) {
	for range labelFields {
		l = l.Append(otherName)
	}
	return l
}

func (c *Combination) labels() (l Labels) {
	for i := range labelFields {
		l = l.Append([]byte(*labelFields[i].field(c)))
	}
	return l.Trim()
}

func (c *Combination) setLabels(l Labels) {
	for i := range labelFields {
		*labelFields[i].field(c) = string(l.Get(Label(i)))
	}
}

// CombinationOf returns the combination of one visit.
func CombinationOf(labels Labels, traits Traits) Combination {
	c := Combination{Count: 1}
	c.setLabels(labels)
	c.setTraits(traits)
	return c
}

func (c *Combination) setTraits(traits Traits) {
	c.Country, c.Device = CountryTrait.Of(traits), DeviceTrait.Of(traits)
	c.Browser, c.System = BrowserTrait.Of(traits), SystemTrait.Of(traits)
	c.Bot = traits&BotTraits != 0
}

// Split undoes CombinationOf. It is safe to call on a combination from outside.
func (c *Combination) Split() (Labels, Traits, error) {
	if err := (Rollup{Counts: []Combination{*c}}).validate(Quarter); err != nil {
		return nil, 0, err
	}
	traits, err := c.traits()
	return c.labels(), traits, err
}
