package cloud

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
)

// page returns the items that a list call asks for, in the order of their
// names, and the token for the rest. A token is the last name given, so a
// deletion between two pages skips nothing.
func page[T any](c *call, byName map[string]T, limit int) (items []T, next string, err error) {
	if asked, _ := strconv.Atoi(cmp.Or(c.query.Get("maxResults"), c.query.Get("pageSize"))); asked > 0 {
		limit = min(limit, asked)
	}
	after, err := base64.RawURLEncoding.DecodeString(c.query.Get("pageToken"))
	if err != nil {
		return nil, "", invalidField("pageToken", c.query.Get("pageToken"), "Supply a token from an earlier page.")
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(byName)), func(name string) bool { return name <= string(after) })
	if len(names) > limit {
		names = names[:limit]
		next = base64.RawURLEncoding.EncodeToString([]byte(names[limit-1]))
	}
	for _, name := range names {
		items = append(items, byName[name])
	}
	return items, next, nil
}
