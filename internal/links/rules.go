package links

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"hop/analytics"
	"hop/internal/links/destination"
	"hop/internal/platform/fault"
	"hop/store"
)

// The limits on rules and variants.
const (
	MaxRules       = 100
	MaxVariants    = 100
	maxValues      = 300
	maxVariantName = 64
	maxWeight      = 1_000_000
)

var languageTag = regexp.MustCompile(`^[a-z]{2,3}(-[a-z0-9]{2,8})*$`)

func (c *validator) rules(raw []store.Rule) []store.Rule {
	if len(raw) > MaxRules {
		c.refuse("rules", "there are %d rules, and the limit is %d", len(raw), MaxRules)
		return nil
	}
	var rules []store.Rule
	for i, r := range raw {
		field := fmt.Sprintf("rules[%d]", i)
		rules = append(rules, store.Rule{If: c.condition(r.If, field+".if"), URL: c.destination(r.URL, field+".url")})
	}
	return rules
}

// condition spells each value as a visit will, so that matching is plain equality.
func (c *validator) condition(raw store.Condition, field string) store.Condition {
	cond := store.Condition{
		Countries: c.countries(raw.Countries, field+".countries"),
		Devices:   oneOf(c, raw.Devices, field+".devices", analytics.Devices()),
		Systems:   oneOf(c, raw.Systems, field+".systems", analytics.Systems()),
		Languages: c.values(raw.Languages, field+".languages", "a language tag, such as de or pt-BR", func(v string) string {
			return languageTag.FindString(strings.ToLower(v))
		}),
		Referrers: c.values(raw.Referrers, field+".referrers", "a host name, such as example.org", func(v string) string {
			if strings.ContainsAny(v, "/:@?#*") {
				return ""
			}
			return analytics.ReferrerHost(destination.Host("https://" + v))
		}),
		After:  unlessZero(c.time(raw.After, field+".after")),
		Before: unlessZero(c.time(raw.Before, field+".before")),
	}
	if len(raw.Query) > maxValues {
		c.refuse(field+".query", "%s.query has %d parameters, and the limit is %d", field, len(raw.Query), maxValues)
	}
	for name, value := range raw.Query {
		c.name(name, field+".query", MaxTitle)
		c.text(value, field+".query", MaxTitle)
		cond.Query = raw.Query
	}
	if cond.After != nil && cond.Before != nil && !cond.After.Before(*cond.Before) {
		c.refuse(field+".after", "%s can never hold: after must be earlier than before", field)
	}
	if reflect.ValueOf(cond).IsZero() {
		c.refuse(field, "%s is empty; a rule needs at least one condition", field)
	}
	return cond
}

// values maps each value through spell, which returns "" for a bad one.
func (c *validator) values(raw []string, field, want string, spell func(string) string) []string {
	if len(raw) > maxValues {
		c.refuse(field, "%s has %d values, and the limit is %d", field, len(raw), maxValues)
		return nil
	}
	var values []string
	for _, v := range raw {
		spelled := spell(c.text(v, field, MaxTitle))
		if spelled == "" {
			c.refuse(field, "%s: %s is not %s", field, fault.Quote(v), want)
		}
		values = append(values, spelled)
	}
	return values
}

func (c *validator) countries(raw []string, field string) []string {
	return c.values(raw, field, "a two-letter country code, such as DE", func(code string) string {
		region, err := language.ParseRegion(code)
		if err != nil || len(code) != 2 || !region.Canonicalize().IsCountry() {
			return ""
		}
		// People write UK, but addresses are located in GB.
		return region.Canonicalize().String()
	})
}

func oneOf[T ~string](c *validator, raw []string, field string, names []T) []string {
	return c.values(raw, field, fmt.Sprintf("one of %q", names), func(v string) string {
		if i := slices.IndexFunc(names, func(name T) bool { return strings.EqualFold(string(name), v) }); i >= 0 {
			return string(names[i])
		}
		return ""
	})
}

// SpellVisitor checks a country, a device and a system, and spells them as rules do.
// Each may be empty.
func SpellVisitor(country, device, system string) (v analytics.Visitor, err error) {
	var c validator
	if country != "" {
		v.Country = analytics.Country(c.countries([]string{country}, "country")[0])
	}
	if device != "" {
		v.Device = analytics.Device(oneOf(&c, []string{device}, "device", analytics.Devices())[0])
	}
	if system != "" {
		v.System = analytics.System(oneOf(&c, []string{system}, "system", analytics.Systems())[0])
	}
	return v, c.err
}

func (c *validator) variants(raw []store.Variant) []store.Variant {
	if len(raw) > MaxVariants {
		c.refuse("variants", "there are %d variants, and the limit is %d", len(raw), MaxVariants)
		return nil
	}
	var variants []store.Variant
	total := 0
	for i, v := range raw {
		field := fmt.Sprintf("variants[%d]", i)
		v.Name, v.URL = c.name(v.Name, field+".name", maxVariantName), c.destination(v.URL, field+".url")
		if slices.ContainsFunc(variants, func(other store.Variant) bool { return other.Name == v.Name }) {
			c.refuse(field+".name", "two variants are named %s", fault.Quote(v.Name))
		}
		if v.Name == "other" || v.Name == "unknown" {
			c.refuse(field+".name", "statistics have a row of their own named %s; give the variant another name", fault.Quote(v.Name))
		}
		if v.Weight < 0 || v.Weight > maxWeight {
			c.refuse(field+".weight", "%s.weight must be from 0 to %d", field, maxWeight)
		}
		total += v.Weight
		variants = append(variants, v)
	}
	if len(variants) > 0 && total == 0 {
		c.refuse("variants", "at least one variant needs a weight above 0")
	}
	return variants
}
