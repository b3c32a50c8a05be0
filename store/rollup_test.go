package store_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/axiomhq/hyperloglog"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"hop/store"
)

const goldenRollupJSON = `{"counts":[{"bot":true,"count":2},` +
	`{"referrer":"example.org","country":"DE","device":"mobile","browser":"Safari","system":"iOS","variant":"a","count":300}],` +
	`"visitors":"ASNF/+Ah","quarters":{"0":1,"95":299},"top":[{"link":"0102030405060708","clicks":200}]}`

const goldenRollupHex = "01" +
	"1d" + "0000" + "05" + "0000000202" + "0b6578616d706c652e6f7267" + "0161" + "06" + "546c7000ac02" +
	"06" + "012345ffe021" +
	"05" + "0001" + "5fab02" +
	"0807060504030201" + "c801"

func goldenRollup() store.PackedRollup {
	packed, _ := hex.DecodeString(goldenRollupHex)
	return packed
}

func TestRollupFormatIsPinned(t *testing.T) {
	var r store.Rollup
	if err := json.Unmarshal([]byte(goldenRollupJSON), &r); err != nil {
		t.Fatal(err)
	}
	if packed, err := r.Pack(store.Day); err != nil || !bytes.Equal(packed, goldenRollup()) {
		t.Errorf("packed as %x, %v\nwant      %s", packed, err, goldenRollupHex)
	}
	if text, _ := json.Marshal(unpackRollup(t, goldenRollup())); string(text) != goldenRollupJSON {
		t.Errorf("unpacked as %s", text)
	}
	for hash, want := range map[uint64]store.Mark{0x0123456789abcdef: 0x012034, 0: 0x0003e0, math.MaxUint64: 0xfffc3f} {
		if got := store.NewMark(hash); got != want {
			t.Errorf("the mark of %x is %06x, want %06x", hash, got, want)
		}
	}
	for trait, want := range map[store.Trait]string{
		store.DeviceTrait: "desktop,mobile,tablet",
		store.SystemTrait: "Windows,macOS,Linux,ChromeOS,Android,iOS,HarmonyOS,BSD",
		store.BrowserTrait: "Chrome,Safari,Firefox,Edge,Opera,Samsung Internet,Internet Explorer,Vivaldi,Brave,DuckDuckGo," +
			"Yandex,UC Browser,Huawei Browser,Mi Browser,WebView,Facebook,Instagram,TikTok,LinkedIn,Snapchat,WeChat,LINE,Google App",
	} {
		if got := strings.Join(trait.Names(), ","); !strings.HasPrefix(got, want) {
			t.Errorf("the stored names of %s changed to %s", trait, got)
		}
	}
}

func TestTraitsKeepEveryName(t *testing.T) {
	for trait := store.CountryTrait; trait <= store.SystemTrait; trait++ {
		names := append(trait.Names(), "", store.Other)
		if trait == store.CountryTrait {
			names = append(names, "AA", "DE", "ZZ")
		}
		for _, name := range names {
			one, ok := trait.Named(name)
			all := one | (store.BotTraits<<1-1)&^trait.Mask()
			country, device, browser, system := all.Codes()
			if !ok || trait.Of(all) != name || trait.Name([]int{country, device, browser, system}[trait]) != name {
				t.Errorf("the %s %q came back as %q", trait, name, trait.Of(all))
			}
		}
		if trait.Of(store.OtherTraits) != store.Other || trait.Of(trait.Mask()) != store.Other {
			t.Errorf("a folded %s, or one from a later release, is not other", trait)
		}
	}
}

type rollupT interface{ Fatal(...any) }

func unpackRollup(t rollupT, p store.PackedRollup) store.Rollup {
	r, err := p.Unpack()
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mergeRollups(t rollupT, parts ...store.PackedRollup) store.PackedRollup {
	merged, err := store.MergeRollups(parts...)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

// randomRollup packs n visits, a tenth of them by bots, from some number of referrers.
func randomRollup(random *rand.Rand, n, referrers int) store.PackedRollup {
	var b store.RollupBuilder
	for range n {
		country, _ := store.CountryTrait.Named(string([]byte{'A' + byte(random.IntN(5)), 'E'}))
		device, _ := store.DeviceTrait.Named(store.DeviceTrait.Names()[random.IntN(3)])
		row := store.TraitCount{Traits: country | device, Count: 1}
		if random.IntN(10) == 0 {
			row.Traits |= store.BotTraits
		} else {
			b.Visitors.Add(store.NewMark(random.Uint64()))
			b.AddQuarter(random.IntN(store.QuartersPerDay), 1)
			b.AddTop(store.LinkClicks{Link: store.LinkID(1 + random.IntN(20)), Clicks: 1})
		}
		b.Add(fmt.Appendf(nil, "r%d.example.com", random.IntN(referrers)), []byte{'a' + byte(random.IntN(2))}, row)
	}
	return b.AppendTo(nil, store.Day)
}

func TestMergeSumsInAnyOrderAndGrouping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var parts []store.PackedRollup
		want := map[store.Combination]uint64{}
		sum := func(into map[store.Combination]uint64, p store.PackedRollup) {
			for _, c := range unpackRollup(t, p).Counts {
				n := c.Count
				c.Count = 0
				into[c] += n
			}
		}
		for _, n := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 7, 300, 2500, 5000}), 2, 4).Draw(t, "sizes") {
			parts = append(parts, randomRollup(random, n, 8))
			sum(want, parts[len(parts)-1])
		}
		atOnce, got := mergeRollups(t, parts...), map[store.Combination]uint64{}
		sum(got, atOnce)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		var stepwise store.PackedRollup
		for _, part := range slices.Backward(parts) {
			stepwise = mergeRollups(t, stepwise, part)
		}
		if !bytes.Equal(atOnce, stepwise) {
			t.Fatal("the order of merging changed the bytes")
		}
		var back store.Rollup
		text, _ := json.Marshal(unpackRollup(t, atOnce))
		if err := json.Unmarshal(text, &back); err != nil {
			t.Fatal(err)
		}
		if packed, err := back.Pack(store.Day); err != nil || !bytes.Equal(packed, atOnce) {
			t.Fatalf("JSON changed the rollup: %v", err)
		}
	})
}

func TestFoldingLosesDetailButNoCount(t *testing.T) {
	country := func(i int) string { return string([]byte{'A' + byte(i%26), 'A' + byte(i/26%26)}) }
	browsers := store.BrowserTrait.Names()
	for _, c := range []struct {
		name string
		vary func(i int) store.Combination
		kept func(store.Combination) string // detail that must survive
	}{
		{"referrers", func(i int) store.Combination {
			return store.Combination{Referrer: fmt.Sprint(i), Country: country(i % 9), Browser: browsers[i%5]}
		}, func(c store.Combination) string { return c.Country + c.Browser }},
		{"browsers", func(i int) store.Combination {
			return store.Combination{Country: country(i % 101), Browser: browsers[i%23], System: store.SystemTrait.Names()[i%8]}
		}, func(c store.Combination) string { return c.Country }},
		{"countries", func(i int) store.Combination {
			return store.Combination{Country: country(i), Variant: fmt.Sprint(i % 17)}
		}, func(c store.Combination) string { return c.Variant }},
		{"variants", func(i int) store.Combination {
			return store.Combination{Variant: fmt.Sprint(i)}
		}, func(store.Combination) string { return "" }},
	} {
		t.Run(c.name, func(t *testing.T) {
			large := store.Combination{Referrer: "zz.example.com", Country: "ZW", Variant: "z", Count: 50}
			all := []store.Combination{large}
			for i := range 9000 {
				one := c.vary(i)
				one.Bot, one.Count = i%7 == 0, uint64(1+i%3)
				all = append(all, one)
			}
			var parts []store.PackedRollup
			for counts := range slices.Chunk(all, 1000) {
				part, err := store.Rollup{Counts: counts}.Pack(store.Quarter)
				if err != nil {
					t.Fatal(err)
				}
				parts = append(parts, part)
			}
			got := unpackRollup(t, mergeRollups(t, parts...)).Counts
			if len(got) > store.MaxCombinations || !slices.Contains(got, large) {
				t.Errorf("%d combinations; the largest is kept: %v", len(got), slices.Contains(got, large))
			}
			sums := func(counts []store.Combination) map[string]uint64 {
				sums := map[string]uint64{}
				for _, one := range counts {
					sums[fmt.Sprint(c.kept(one), one.Bot)] += one.Count
				}
				return sums
			}
			if diff := cmp.Diff(sums(all), sums(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestTopLinksKeepTheLargest(t *testing.T) {
	var b store.RollupBuilder
	for i := range 1000 {
		b.AddTop(store.LinkClicks{Link: store.LinkID(i + 1), Clicks: uint64(i + 1)})
	}
	part := b.AppendTo(nil, store.Day)
	top := unpackRollup(t, mergeRollups(t, part, part)).Top
	if len(top) != store.MaxTopLinks || top[0] != (store.LinkClicks{Link: 1000, Clicks: 2000}) || top[len(top)-1].Link != 745 {
		t.Errorf("%d links, from %v to %v", len(top), top[0], top[len(top)-1])
	}
}

func TestSketchEstimates(t *testing.T) {
	for n, tolerance := range map[int]float64{0: 0, 1: 0, 60: 0, 4000: 0.005, 5000: 0.03, 300_000: 0.03} {
		var halves [2]store.RollupBuilder
		plain := hyperloglog.NewNoSparse()
		random := rand.New(rand.NewPCG(uint64(n), 2))
		for i := range n {
			hash := random.Uint64()
			plain.InsertHash(hash)
			halves[i%2].Visitors.Add(store.NewMark(hash))
			halves[i/2%2].Visitors.Add(store.NewMark(hash))
		}
		view, _ := mergeRollups(t, halves[0].AppendTo(nil, store.Day), halves[1].AppendTo(nil, store.Day)).View()
		var sketch store.Sketch
		sketch.Merge(&view)
		got := sketch.Estimate()
		if math.Abs(float64(got)-float64(n)) > tolerance*float64(n) || n > 4096 && got != plain.Estimate() {
			t.Errorf("%d visitors estimated as %d; the library alone says %d", n, got, plain.Estimate())
		}
	}
}

func TestPackRefusesBadRollups(t *testing.T) {
	for text, want := range map[string]string{
		`{"counts":[{"count":0}]}`:                                             "a count of 0",
		`{"counts":[{"count":18446744073709551615}]}`:                          "is not between",
		`{"counts":[{"count":1,"bot":true,"country":"de"}]}`:                   "not a known country",
		`{"counts":[{"count":1,"bot":true,"device":"fridge"}]}`:                "not a known device",
		`{"counts":[{"count":1,"referrer":"a\u001b[2J"}]}`:                     "not plain text",
		`{"visitors":"AAA="}`:                                                  "sketch",
		`{"counts":[{"count":2}],"quarters":{"3":1}}`:                          "do not add up",
		`{"counts":[{"count":1}],"quarters":{"96":1}}`:                         "no quarter hour 96",
		`{"counts":[{"count":1}],"quarters":{"1":18446744073709551615,"2":2}}`: "do not add up",
		`{"top":[{"link":"0000000000000001","clicks":1}]}`:                     "top link",
	} {
		var r store.Rollup
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			t.Fatal(err)
		}
		if _, err := r.Pack(store.Day); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	if _, err := unpackRollup(t, goldenRollup()).Pack(store.Quarter); err == nil {
		t.Error("a day's rollup passed for a quarter hour's")
	}
}

func FuzzRollup(f *testing.F) {
	golden := goldenRollup()
	for i := range len(golden) + 1 {
		f.Add([]byte(golden[:i]))
	}
	f.Add([]byte{2, 0, 0, 0})
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := store.PackedRollup(data).Unpack()
		merged, mergeErr := store.MergeRollups(data, golden)
		checkErr := store.PackedRollup(data).Check()
		if damaged := err != nil; damaged != errors.Is(mergeErr, store.ErrCorrupt) || damaged != errors.Is(checkErr, store.ErrCorrupt) {
			t.Fatalf("Unpack: %v; MergeRollups: %v; Check: %v", err, mergeErr, checkErr)
		}
		if err != nil {
			return
		}
		clicks, bots := r.Totals()
		if gotClicks, gotBots := unpackRollup(t, merged).Totals(); gotClicks != clicks+300 || gotBots != bots+2 {
			t.Fatalf("%d and %d merged to %d and %d", clicks, bots, gotClicks, gotBots)
		}
		view, _ := merged.View()
		var sketch store.Sketch
		sketch.Merge(&view)
		if sketch.Estimate() == 0 {
			t.Fatal("the merge lost its visitors")
		}
	})
}

func BenchmarkMergeRollups(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 100, 20_000} {
		x, y := randomRollup(random, n, 200), randomRollup(random, n, 200)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				mergeRollups(b, x, y)
			}
		})
	}
}
