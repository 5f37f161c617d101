package batch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxTaskID is the highest that Slurm can be set up to take.
	maxTaskID = 4_000_000
	// maxTasks is the most indexes for which Kubernetes tracks failures one by one.
	maxTasks = 100_000
)

// array is the tasks of a job array. The pod with completion index i runs ids[i].
type array struct {
	text string
	// ids is in order, with no repeats.
	ids []int
	// limit is how many may run at once, or 0.
	limit int
}

// parseArray reads a list of ID, FIRST-LAST and FIRST-LAST:STEP, with an optional %LIMIT.
func parseArray(text string) (*array, error) {
	malformed := fmt.Errorf("%q is not an array such as 0-15, 0-15:4, 1,3,5-7 or 0-99%%10", text)
	number := func(digits string) int {
		n, err := strconv.ParseUint(digits, 10, 31)
		if err != nil {
			return -1
		}
		return int(n)
	}
	a := &array{text: text}
	list, limit, limited := strings.Cut(strings.NewReplacer("[", "", "]", "").Replace(text), "%")
	if limited {
		if a.limit = number(limit); a.limit < 0 {
			return nil, malformed
		}
	}
	for item := range strings.SplitSeq(list, ",") {
		span, by, stepped := strings.Cut(item, ":")
		from, to, ranged := strings.Cut(span, "-")
		first, last, step := number(from), number(from), 1
		if ranged {
			last = number(to)
		}
		if stepped {
			step = number(by)
		}
		switch {
		case first < 0 || last < first || step < 1 || stepped && !ranged:
			return nil, malformed
		case last > maxTaskID:
			return nil, fmt.Errorf("the highest index is %d", maxTaskID)
		case len(a.ids)+(last-first)/step >= maxTasks:
			return nil, fmt.Errorf("an array has at most %d tasks", maxTasks)
		}
		for id := first; id <= last; id += step {
			a.ids = append(a.ids, id)
		}
	}
	slices.Sort(a.ids)
	a.ids = slices.Compact(a.ids)
	return a, nil
}

// stride is count IDs, a step apart.
type stride struct{ first, step, count int }

func (a *array) strides() []stride {
	var all []stride
	for ids := a.ids; len(ids) > 0; {
		s := stride{ids[0], 1, 1}
		if len(ids) > 1 {
			s.step = ids[1] - ids[0]
		}
		for s.count < len(ids) && ids[s.count] == s.first+s.count*s.step {
			s.count++
		}
		all, ids = append(all, s), ids[s.count:]
	}
	return all
}
