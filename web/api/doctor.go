package api

import (
	"net/http"

	"hop/internal/access"
	"hop/internal/ops/doctor"
)

func doctorRoutes(d *doctor.Doctor) []route {
	return []route{{
		method: http.MethodGet, path: "/doctor", id: "examine", group: "Store", summary: "Look for mistakes in the installation",
		notes: "The server sends one request to its own base URL. Admins only.",
		reply: jsonOf[doctor.Report](), serve: func(c *call) error {
			if err := c.caller.Check(access.RunDoctor); err != nil {
				return err
			}
			return reply(c, d.Examine(c.ctx), nil)
		},
	}}
}
