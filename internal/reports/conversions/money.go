package conversions

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/bojanz/currency"

	"hop/analytics"
	"hop/internal/platform/fault"
)

// maxAmount bounds an amount, so that sums stay exact in JSON and do not overflow.
const maxAmount = 999_999_999_999

// Amount is a number of a currency's smallest unit.
type Amount int64

// UnmarshalJSON implements json.Unmarshaler, with an error that explains the unit.
func (a *Amount) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return fault.New(fault.Invalid,
			"amount must be a whole number of the currency's smallest unit, without quotes or decimals, not %.40s: "+
				"4900 is 49.00 EUR, 4,900 JPY or 4.900 KWD", text).In("amount")
	}
	*a = Amount(n)
	return nil
}

// checkMoney returns the amount with its currency's code in capitals. The currency is empty if there is no amount.
func checkMoney(amount *Amount, code string) (analytics.Money, error) {
	switch {
	case amount == nil && code == "":
		return analytics.Money{}, nil
	case amount == nil:
		return analytics.Money{}, fault.New(fault.Invalid, "a currency needs an amount; give both or neither").In("amount")
	case code == "":
		return analytics.Money{}, fault.New(fault.Invalid, "an amount needs a currency, such as EUR").In("currency")
	case *amount > maxAmount || *amount < -maxAmount:
		return analytics.Money{}, fault.New(fault.Invalid, "amount can have up to 12 digits").In("amount")
	}
	code, _, err := currencyOf(code)
	return analytics.Money{Currency: code, Amount: int64(*amount)}, err
}

// currencyOf returns a currency's code in capitals, and its number of decimals by ISO 4217.
func currencyOf(given string) (code string, decimals int, err error) {
	code = strings.ToUpper(given)
	digits, known := currency.GetDigits(code)
	if !known {
		return "", 0, fault.New(fault.Invalid, "currency must be a current code of ISO 4217, such as EUR or USD, not %s",
			fault.Quote(given)).In("currency")
	}
	return code, int(digits), nil
}

// Decimal writes an amount in whole units, as in 49.00, -4900 or 4.900.
// A currency that has been withdrawn since is taken to have two decimals.
func Decimal(m analytics.Money) string {
	_, decimals, err := currencyOf(m.Currency)
	if err != nil {
		decimals = 2
	}
	digits, negative := strings.CutPrefix(strconv.FormatInt(m.Amount, 10), "-")
	if decimals > 0 {
		digits = strings.Repeat("0", max(decimals+1-len(digits), 0)) + digits
		digits = digits[:len(digits)-decimals] + "." + digits[len(digits)-decimals:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

var thousands = regexp.MustCompile(`^(-?\d+)(\d{3})`)

// FormatRevenue writes sums for people, as in "1,249.00 EUR, 4,900 JPY".
func FormatRevenue(sums ...analytics.Money) string {
	texts := make([]string, len(sums))
	for i, m := range sums {
		text := Decimal(m)
		for thousands.MatchString(text) {
			text = thousands.ReplaceAllString(text, "$1,$2")
		}
		texts[i] = text + " " + m.Currency
	}
	return strings.Join(texts, ", ")
}

// FormatRate writes a share from 0 to 1 in percent, as in "4.2%".
func FormatRate(rate float64) string {
	if rate > 0 && rate < 0.0005 {
		return "<0.1%"
	}
	return strings.TrimSuffix(strconv.FormatFloat(100*rate, 'f', 1, 64), ".0") + "%"
}
