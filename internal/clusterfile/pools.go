package clusterfile

import (
	"fmt"
	"strings"

	"github.com/slipway-dev/slipway/internal/spec"
)

// tidyPools gives pools the spellings of the spec, and checks what only a file
// needs: flags describe one pool, which may go without a name.
func tidyPools(pools []spec.Pool) spec.Problems {
	var ps spec.Problems
	first := map[string]int{}
	for i := range pools {
		p := &pools[i]
		p.Type = strings.ToLower(strings.TrimSpace(p.Type))
		if p.Capacity = p.Capacity.Respelt(); p.Capacity == "" && p.Reservation != "" {
			p.Capacity = spec.Reserved
		}
		path := fmt.Sprintf("pools[%d].name", i)
		if err := spec.CheckName(p.Name, spec.MaxGKEName); err != nil {
			ps.Addf(path, "%v", err)
		} else if j, taken := first[p.Name]; taken {
			ps.Addf(path, "%s is the name of pools[%d] too; each pool needs its own", p.Name, j)
		} else {
			first[p.Name] = i
		}
	}
	return ps
}
