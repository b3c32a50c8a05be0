package shlink

import (
	"context"
	"encoding/json"
	"slices"

	"hop/internal/links"
	"hop/internal/platform/fault"
	"hop/store"
)

// rule is a redirect rule as Shlink's clients see it. It holds when all of its conditions do.
type rule struct {
	LongURL    string      `json:"longUrl"`
	Priority   int         `json:"priority"`
	Conditions []condition `json:"conditions"`
}

type ruleList struct {
	DefaultLongURL string `json:"defaultLongUrl"`
	RedirectRules  []rule `json:"redirectRules"`
}

func (h *handler) rules(ctx context.Context, c *call) error {
	link, err := h.find(ctx, c)
	if err != nil {
		return err
	}
	return c.reply(presentRules(&link))
}

// setRules replaces all of a link's rules.
func (h *handler) setRules(ctx context.Context, c *call) error {
	before, err := h.find(ctx, c)
	if err != nil {
		return err
	}
	b, err := c.readBody()
	if err != nil {
		return err
	}
	var sent []rule
	if json.Unmarshal(b["redirectRules"], &sent) != nil {
		return fault.New(fault.Invalid, "redirectRules must be a list of rules, each with a longUrl and conditions").In("rules")
	}
	link, err := h.Links.Update(ctx, c.caller, before.Ref(), links.AnyVersion, func(e *links.Edit) (err error) {
		e.Rules, err = parseRules(sent, splitRules(e.Rules))
		return err
	})
	if err != nil {
		return err
	}
	return c.reply(presentRules(&link))
}

func presentRules(l *links.Link) ruleList {
	list := ruleList{DefaultLongURL: l.URL, RedirectRules: []rule{}}
	for i, r := range splitRules(l.Rules) {
		list.RedirectRules = append(list.RedirectRules, rule{LongURL: r.URL, Priority: i + 1, Conditions: presentConditions(r.If)})
	}
	return list
}

// parseRules reads the rules that a client sent. Conditions that come back just as they were
// shown keep the meaning they had, so that saving the list loses nothing that Shlink cannot express.
func parseRules(sent []rule, shown []store.Rule) ([]store.Rule, error) {
	if len(sent) > links.MaxRules {
		return nil, fault.New(fault.Invalid, "there are %d rules, and the limit is %d", len(sent), links.MaxRules).In("rules")
	}
	// unclaimed shrinks as rules come back, since two different conditions can look the same.
	unclaimed := slices.Clone(shown)
	var rules []store.Rule
	for i, r := range sent {
		looksSame := func(old store.Rule) bool { return slices.Equal(presentConditions(old.If), r.Conditions) }
		at := slices.IndexFunc(unclaimed, func(old store.Rule) bool { return old.URL == r.LongURL && looksSame(old) })
		if at < 0 {
			at = slices.IndexFunc(unclaimed, looksSame)
		}
		if at >= 0 {
			rules = append(rules, store.Rule{If: unclaimed[at].If, URL: r.LongURL})
			unclaimed = slices.Delete(unclaimed, at, at+1)
			continue
		}
		when, err := parseConditions(r.Conditions)
		if err != nil {
			return nil, fault.New(fault.Invalid, "rule %d: %v", i+1, err).In("rules")
		}
		rules = append(rules, store.Rule{If: when, URL: r.LongURL})
	}
	return rules, nil
}

// splitRules returns rules of the same effect with one value in each condition, since Shlink
// has no "one of". If those would be more than a link may have, it returns the rules unchanged.
func splitRules(rules []store.Rule) []store.Rule {
	split := rules
	for _, list := range []func(*store.Condition) *[]string{
		func(c *store.Condition) *[]string { return &c.Devices },
		func(c *store.Condition) *[]string { return &c.Systems },
		func(c *store.Condition) *[]string { return &c.Countries },
		func(c *store.Condition) *[]string { return &c.Languages },
		func(c *store.Condition) *[]string { return &c.Referrers },
	} {
		var next []store.Rule
		for _, r := range split {
			values := *list(&r.If)
			if len(values) < 2 || isPhoneOrTablet(values) {
				next = append(next, r)
				continue
			}
			for _, value := range values {
				*list(&r.If) = []string{value}
				next = append(next, r)
			}
		}
		if len(next) > links.MaxRules {
			return rules
		}
		split = next
	}
	return split
}
