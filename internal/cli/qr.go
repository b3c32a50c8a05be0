package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"hop/internal/links"
	"hop/internal/links/qr"
	"hop/internal/platform/fault"
	"hop/internal/platform/localpath"
	"hop/internal/server"
)

type qrOptions struct{ output, format, size, domain string }

func (p *program) qrCommand() *cobra.Command {
	var o qrOptions
	cmd := &cobra.Command{
		Use: "qr CODE", Short: "Draw a link's QR code in the terminal, or as PNG or SVG", Args: arguments(1, 1),
		Example: "  hop qr spring\n  hop qr spring --output poster.svg",
		RunE:    p.run(func(ctx context.Context, args []string) error { return o.run(ctx, p, args[0]) }),
	}
	f := cmd.Flags()
	f.StringVarP(&o.output, "output", "o", "", "write to a .png or .svg `FILE`")
	f.StringVar(&o.format, "format", "", "the `FORMAT`: text, png or svg (default from the file's name, else text)")
	f.StringVar(&o.size, "size", "", "an image's width in `PIXELS` (default 512)")
	f.StringVar(&o.domain, "domain", "", domainUsage)
	return cmd
}

func (o *qrOptions) run(ctx context.Context, p *program, code string) error {
	if err := localpath.Check(o.output); err != nil {
		return err
	}
	format := strings.ToLower(cmp.Or(o.format, strings.TrimPrefix(filepath.Ext(o.output), "."), "text"))
	if format != "text" && format != "png" && format != "svg" {
		return fault.New(fault.Invalid, "the format must be text, png or svg, not %q", format)
	}
	onTerminal := o.output == "" && terminalWidth(p.stdout) > 0
	if format == "png" && onTerminal {
		return fault.New(fault.Invalid, "a terminal cannot show a PNG; add --output FILE")
	}
	link := linkRef{code: code, domain: o.domain}
	var picture []byte
	err := p.connect(ctx, server.MustExist, func(c *client) (err error) {
		if format != "text" {
			picture, err = c.fetch(link.at(get("/qr." + format)).with(map[string]string{"size": o.size}))
			return err
		}
		l, _, err := call[links.Link](c, link.at(get("")))
		if err != nil {
			return err
		}
		blocks, err := qr.Terminal(l.ShortURL, onTerminal)
		picture = []byte(blocks)
		fmt.Fprintln(p.stderr, safe(l.ShortURL))
		return err
	})
	switch {
	case err != nil:
		return err
	case o.output != "":
		return os.WriteFile(o.output, picture, 0o666)
	}
	_, err = p.stdout.Write(picture)
	return err
}
