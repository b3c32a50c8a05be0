package cli

// paged is a reply that may have a next page.
type paged interface{ NextCursor() string }

// eachPage makes a call for each page of a list, and passes on each reply both decoded and as it came.
func eachPage[T paged](c *client, r request, use func(page T, reply []byte)) error {
	for cursor := ""; ; {
		page, reply, err := call[T](c, r.with(map[string]string{"cursor": cursor}))
		if err != nil {
			return err
		}
		use(page, reply)
		cursor = page.NextCursor()
		if cursor == "" {
			return nil
		}
	}
}

// showAllPages prints a list as one table, or the message if it is empty. Under --json it prints a page on each line.
func showAllPages[T paged](c *client, r request, header []string, rowsIn func(T) [][]string, none string) error {
	if c.settings.JSON {
		return eachPage(c, r, func(_ T, reply []byte) { c.printRaw(reply) })
	}
	var rows [][]string
	if err := eachPage(c, r, func(page T, _ []byte) { rows = append(rows, rowsIn(page)...) }); err != nil {
		return err
	}
	c.printTable(header, rows, none)
	return nil
}

func rowsOf[T any](items []T, row func(T) []string) (rows [][]string) {
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return rows
}
