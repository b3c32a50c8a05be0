package api

import (
	"net/http"
	"strings"

	"hop/internal/links/qr"
)

func (a *API) qrRoutes() []route {
	image := func(format, media string, draw func(url string, size int) ([]byte, error)) route {
		name := strings.ToUpper(format)
		return route{
			method: http.MethodGet, path: "/links/{code}/qr." + format, id: "getQR" + name, group: "Links", summary: "Draw the short URL's QR code as " + name,
			params: []param{domainParam, query("size", "The width in pixels, from 64 to 4,096; 512 by default")}, reply: content{media: media},
			serve: func(c *call) error {
				size, err := c.number("size")
				if err != nil {
					return err
				}
				link, err := a.links.Get(c.ctx, c.caller, c.ref())
				if err != nil {
					return err
				}
				picture, err := draw(link.ShortURL, size)
				if err == nil {
					_, err = c.stream(media).Write(picture)
				}
				return err
			},
		}
	}
	return []route{image("png", "image/png", qr.PNG), image("svg", "image/svg+xml", qr.SVG)}
}
