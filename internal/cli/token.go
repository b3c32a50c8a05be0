package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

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
				var rows [][]string
				for _, t := range list.Tokens {
					rows = append(rows, []string{t.ID, t.Name, string(t.Kind), string(t.Role), string(t.Owner), moment(&t.CreatedAt), moment(t.LastUsedAt)})
				}
				c.printTable([]string{"ID", "NAME", "KIND", "ROLE", "OWNER", "CREATED", "LAST USED"}, rows, `There are no tokens. "hop token create NAME" makes one.`)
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

func (p *program) createTokenCommand() *cobra.Command {
	var token accounts.NewToken
	cmd := &cobra.Command{
		Use: "create NAME", Aliases: []string{"add"}, Short: "Create a token, and print it once", Args: arguments(1, 1),
		Long: `Create a token and print it. It is never shown again.

Without --user it acts as a service account called NAME, so a later token of
the same name keeps its links.`,
		RunE: p.withClient(server.MayCreate, func(c *client, args []string) error {
			token.Name = args[0]
			return show(c, send(http.MethodPost, "/tokens", token), func(t accounts.CreatedToken) { fmt.Fprintln(c.stdout, safe(t.Secret)) })
		}),
	}
	f := cmd.Flags()
	f.StringVar((*string)(&token.Role), "role", "", "its `ROLE`: admin, member or viewer (default admin, or its user's)")
	f.StringVar(&token.User, "user", "", "the `NAME` of the user for whom it acts")
	f.StringVar((*string)(&token.Kind), "kind", "", "its `KIND`: api, or yourls for the YOURLS API alone (default api)")
	f.StringVar(&token.Signature, "signature", "", "register an old YOURLS `SIGNATURE` in place of a new one")
	return cmd
}
