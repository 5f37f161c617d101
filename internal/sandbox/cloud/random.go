package cloud

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
)

// chance is a Random fault at work. What befalls a request depends on the seed, on what the request
// is and on how many like it came before, but not on its place among requests that overlap with it.
type chance struct {
	rate float64
	seed int64
	seen map[string]int
}

// roll returns the kind of fault that a call is to meet, or "".
func (ch *chance) roll(c *call) string {
	if ch == nil {
		return ""
	}
	var named struct{ Name string }
	_ = c.decode(&named)                                          // most bodies have no name
	path, _, _ := strings.Cut(c.request.URL.Path, "/operations/") // their names differ from run to run
	what := fmt.Sprint(c.method.ID, path, named.Name, c.poolNames())
	ch.seen[what]++
	dice := rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Appendf(nil, "%d %s %d", ch.seed, what, ch.seen[what]))))
	if dice.Float64() >= ch.rate {
		return ""
	}
	var lots []string
	enter := func(kind string, weight int, applies bool) {
		for i := 0; applies && i < weight; i++ {
			lots = append(lots, kind)
		}
	}
	newPool := strings.HasSuffix(c.method.ID, ".nodePools.create")
	addsVMs := newPool || strings.HasSuffix(c.method.ID, ".setSize")
	// What no retry can mend is rare where every request can meet it, or few runs would get far.
	enter(Permission, 1, !strings.HasSuffix(c.method.ID, ".testIamPermissions"))
	enter(ExpiredToken, 4, true)
	enter(RateLimit, 10, true)
	enter(ServerError, 20, true)
	enter(Drop, 20, true)
	enter(Drop, 40, c.request.Method != http.MethodGet)
	enter(Conflict, 30, c.mayConflict())
	enter(PartialList, 50, c.mayBePartial())
	enter(Stockout, 50, addsVMs)
	enter(Quota, 25, addsVMs)
	enter(PoolError, 25, newPool)
	return lots[dice.IntN(len(lots))]
}
