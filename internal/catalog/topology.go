package catalog

import (
	"strconv"
	"strings"
)

// topology is the chips along each axis of a slice. A flat slice has no third
// axis, which is left 0.
type topology [3]int

// parseTopology reads AxB or AxBxC. Anything else gives a topology of no chips.
func parseTopology(text string) topology {
	var t topology
	axes := strings.Split(text, "x")
	if len(axes) > len(t) {
		return topology{}
	}
	for i, axis := range axes {
		n, err := strconv.ParseUint(axis, 10, 16)
		if err != nil {
			return topology{}
		}
		t[i] = int(n)
	}
	return t
}

func (t topology) chips() int { return t[0] * t[1] * max(t[2], 1) }

func (t topology) String() string {
	text := strconv.Itoa(t[0]) + "x" + strconv.Itoa(t[1])
	if t[2] > 0 {
		text += "x" + strconv.Itoa(t[2])
	}
	return text
}
