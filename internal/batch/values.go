package batch

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-dev/slipway/internal/catalog"
)

// maxCount bounds nodes, tasks, CPUs and chips, so that their products cannot overflow
// and the list of nodes fits in a variable.
const maxCount = 1024

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxCount {
		return 0, fmt.Errorf("%q is not a number from 1 to %d", text, maxCount)
	}
	return n, nil
}

// parseNodes takes the least of a range, MIN-MAX, as Slurm may.
func parseNodes(text string) (int, error) {
	least, most, ranged := strings.Cut(text, "-")
	n, err := parseCount(least)
	if upper, _ := strconv.Atoi(most); ranged && (err != nil || upper < n) {
		return 0, fmt.Errorf("%q is not a number of nodes, or a range such as 2-4", text)
	}
	return n, err
}

// parseTime returns seconds, or 0 for no limit.
func parseTime(text string) (int64, error) {
	if text == "-1" || strings.EqualFold(text, "unlimited") || strings.EqualFold(text, "infinite") {
		return 0, nil
	}
	const minute, hour, day = 60, 3600, 86400
	fields, units := strings.Split(text, ":"), []int64{minute, 1}
	if days, hours, ok := strings.Cut(fields[0], "-"); ok {
		fields, units = append([]string{days, hours}, fields[1:]...), []int64{day, hour, minute, 1}
	} else if len(fields) > 2 {
		units = []int64{hour, minute, 1}
	}
	var seconds int64
	for i, field := range fields {
		n, err := strconv.ParseUint(field, 10, 31)
		if err != nil || i >= len(units) {
			return 0, fmt.Errorf("%q is not a time in Slurm's forms: MINUTES, MINUTES:SECONDS, HOURS:MINUTES:SECONDS or DAYS-HOURS[:MINUTES[:SECONDS]]", text)
		}
		seconds += int64(n) * units[i]
	}
	if seconds > math.MaxInt32 {
		return 0, fmt.Errorf("the limit is %d days; 0 means none", math.MaxInt32/day)
	}
	return seconds, nil
}

// parseMemory returns mebibytes, which is the unit where none is given. As in Slurm, all units are binary.
func parseMemory(text string) (int64, error) {
	const maxMiB = 1 << 30
	digits := strings.TrimRight(strings.ToUpper(text), "KMGTIB")
	unit := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(text)[len(digits):], "B"), "I")
	scale := map[string]float64{"K": 1.0 / 1024, "M": 1, "G": 1 << 10, "T": 1 << 20}[unit]
	if digits == text {
		scale = 1
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil || scale == 0 || strings.Trim(digits, "0123456789.") != "" || n*scale > maxMiB {
		return 0, fmt.Errorf("%q is not an amount of memory, such as 512M or 16G", text)
	}
	return int64(math.Ceil(n * scale)), nil
}

// parseCPUs returns thousandths, since xpk takes Kubernetes' fractions too.
func parseCPUs(text string) (int64, error) {
	// An exponent can take a long time to work out.
	if strings.Trim(text, "0123456789.m") == "" {
		if q, err := resource.ParseQuantity(text); err == nil && q.Sign() > 0 && q.CmpInt64(maxCount) <= 0 {
			return q.MilliValue(), nil
		}
	}
	return 0, fmt.Errorf("%q is not a number of CPUs up to %d, such as 4 or 500m", text, maxCount)
}

// chips is a request for accelerators.
type chips struct {
	resource corev1.ResourceName
	model    string
	count    int
}

// parseChips reads Slurm's [MODEL:]COUNT and xpk's RESOURCE:COUNT.
func parseChips(text string) (c chips, err error) {
	c.resource = catalog.ResourceGPU
	if kind, count, ok := strings.Cut(text, ":"); ok {
		if text = count; !strings.Contains(kind, "/") {
			c.model = kind
		} else if c.resource = corev1.ResourceName(kind); len(validation.IsQualifiedName(kind)) > 0 {
			return c, fmt.Errorf("%q is not the name of a resource, such as %s", kind, catalog.ResourceGPU)
		}
	}
	if text != "0" {
		c.count, err = parseCount(text)
	}
	return c, err
}

// parseGres reads gpu[:MODEL][:COUNT].
func parseGres(text string) (chips, error) {
	name, rest, _ := strings.Cut(text, ":")
	switch {
	case strings.EqualFold(text, "none"):
		return chips{}, nil
	case !strings.EqualFold(name, "gpu") || strings.Contains(rest, ","):
		return chips{}, fmt.Errorf("%q is not gpu[:MODEL][:COUNT], and there are no other generic resources", text)
	case !strings.Contains(rest, ":") && (rest == "" || strings.Trim(rest, "0123456789") != ""):
		rest += ":1"
	}
	return parseChips(rest)
}
