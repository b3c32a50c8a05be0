package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hop/internal/access"
	"hop/internal/accounts"
	"hop/internal/server"
	"hop/web/api"
)

func (p *program) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "token", Short: "Create, list and revoke API tokens"}
	cmd.AddCommand(p.createTokenCommand(), &cobra.Command{
		Use: "list", Short: "List the tokens", Args: arguments(0, 0),
		RunE: p.withClient(server.MustExist, func(c *client, _ []string) error {
			return show(c, get("/tokens"), func(list api.Tokens) {
				header, rows := tokenTable(list.Tokens)
				c.printTable(header, rows, `There are no tokens. "hop token create NAME" makes one.`)
			})
		}),
	}, &cobra.Command{
		Use: "revoke NAME|ID", Aliases: []string{"remove"}, Short: "Revoke a token at once", Args: arguments(1, 1),
		RunE: p.withClient(server.MustExist, func(c *client, args []string) error {
			return c.do(remove("/tokens"+segment(args[0])), "The token "+args[0]+" is revoked")
		}),
	})
	return cmd
}

// tokenTable has the column LIMITED TO only if a token is limited.
func tokenTable(tokens []accounts.Token) (header []string, rows [][]string) {
	header = []string{"ID", "NAME", "KIND", "ROLE", "OWNER", "CREATED", "LAST USED", "STATE", "MADE BY"}
	limited := slices.ContainsFunc(tokens, func(t accounts.Token) bool { return tokenLimits(t) != "" })
	if limited {
		header = append(header, "LIMITED TO")
	}
	for _, t := range tokens {
		maker := cmp.Or(string(t.CreatedBy), "-")
		if t.MakerRemoved {
			maker += " (removed)"
		}
		state := cmp.Or(strings.ReplaceAll(string(t.State), "_", " "), "-")
		row := []string{t.ID, t.Name, string(t.Kind), string(t.Role), string(t.Owner), moment(&t.CreatedAt), moment(t.LastUsedAt), state, maker}
		if limited {
			row = append(row, cmp.Or(tokenLimits(t), "-"))
		}
		rows = append(rows, row)
	}
	return header, rows
}

// tokenLimits describes a token's workspace, scope and expiry. It is "" if it has none of them.
func tokenLimits(t accounts.Token) string {
	var limits []string
	if t.Workspace != nil {
		limits = append(limits, "workspace "+string(*t.Workspace))
	}
	if t.Scope != "" && t.Scope != access.ScopeAll {
		limits = append(limits, "scope "+string(t.Scope))
	}
	if t.ExpiresAt != nil {
		limits = append(limits, "until "+moment(t.ExpiresAt))
	}
	return strings.Join(limits, ", ")
}

func (p *program) createTokenCommand() *cobra.Command {
	var token accounts.NewToken
	cmd := &cobra.Command{
		Use: "create NAME", Aliases: []string{"add"}, Short: "Create a token, and print it once", Args: arguments(1, 1),
		Long: `Create a token and print it. It is never shown again.

Without --user it acts as a service account called NAME, so a later token of
the same name keeps its links. With --workspace, such a token is an editor
there; --role viewer makes it a viewer, and --role admin a manager.`,
		Example: "  hop token create deploy --role member\n  hop token create shop --workspace acme --scope create --expires 90d",
		RunE: p.withClient(server.MayCreate, func(c *client, args []string) error {
			token.Name = args[0]
			return show(c, send(http.MethodPost, "/tokens", token), func(t accounts.CreatedToken) { fmt.Fprintln(c.stdout, safe(t.Secret)) })
		}),
	}
	f := cmd.Flags()
	f.StringVar((*string)(&token.Role), "role", "", "its `ROLE`: admin, member, viewer or guest (default admin, or its user's)")
	f.StringVar(&token.User, "user", "", "the `NAME` of the user for whom it acts")
	f.StringVar((*string)(&token.Kind), "kind", "", "its `KIND`: api, or yourls for the YOURLS API alone (default api)")
	f.StringVar(&token.Signature, "signature", "", "register an old YOURLS `SIGNATURE` in place of a new one")
	nonEmptyFlag(f, &token.Workspace, "workspace", "let it see only the workspace with this `NAME`")
	nonEmptyFlag(f, &token.Scope, "scope", "the `SCOPE` of what it may do: all, read, create or conversions (default all)")
	f.Func("expires", "`WHEN` it stops working: 90d, 2027-01-31 (the end of that day), an RFC 3339 time, or never", func(text string) error {
		if text == "never" {
			token.ExpiresAt = nil
			return nil
		}
		at, err := parseTime(text, p.now(), 1)
		token.ExpiresAt = &at
		return err
	})
	return cmd
}

// nonEmptyFlag declares a flag that narrows what someone may do. It refuses an
// empty value, so that a script's unset variable cannot grant more than was meant.
func nonEmptyFlag[T ~string](f *pflag.FlagSet, value *T, name, usage string) {
	f.Func(name, usage, func(text string) error {
		if text == "" {
			return errors.New("give a value, or leave the flag out")
		}
		*value = T(text)
		return nil
	})
}
