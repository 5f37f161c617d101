package cloud

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxGKEName     = 40
	maxComputeName = 63
	regionPattern  = `[a-z]{2,}-[a-z]+[1-9][0-9]?`
)

var (
	isRegion     = pattern(regionPattern)
	isZone       = pattern(regionPattern + `-(ai[0-9])?[a-z]`)
	isName       = pattern(`[a-z]([-a-z0-9]*[a-z0-9])?`)
	isLabelKey   = pattern(`[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}`)
	isLabelValue = pattern(`[\p{Ll}\p{Lo}\p{N}_-]{0,63}`)
)

// pattern returns a test for a whole string, compiled on first use.
func pattern(expr string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + expr + `)$`) })
	return func(s string) bool { return compiled().MatchString(s) }
}

func checkName(field, name string, limit int) error {
	if !isName(name) || len(name) > limit {
		return invalidField(field, name, "Must be a match of regex '(?:[a-z](?:[-a-z0-9]{0,%d}[a-z0-9])?)'.", limit-2)
	}
	return nil
}

// checkResourceLabels holds labels to the rules that all of Google Cloud shares.
func checkResourceLabels(field string, labels map[string]string) error {
	if len(labels) > 64 {
		return invalid("Field %q has %d labels; the limit is 64.", field, len(labels))
	}
	for _, k := range slices.Sorted(maps.Keys(labels)) {
		if !isLabelKey(k) || !isLabelValue(labels[k]) {
			return invalidField(field, k+"="+labels[k], "Keys and values hold at most 63 lower-case letters, digits, "+
				"underscores and hyphens, and a key starts with a letter.")
		}
	}
	return nil
}

// regionOf returns the region of a zone, or of a region.
func regionOf(location string) string {
	if isZone(location) {
		return location[:strings.LastIndex(location, "-")]
	}
	return location
}

// checkZones refuses node locations that are not distinct zones of one region.
func checkZones(field string, zones []string, region string) error {
	for i, zone := range zones {
		if !isZone(zone) || regionOf(zone) != region || slices.Contains(zones[:i], zone) {
			return invalidField(field, zone, "Locations must be distinct zones in the region %s.", region)
		}
	}
	return nil
}

func randomHex(digits int) string {
	b := make([]byte, digits/2)
	_, _ = rand.Read(b) // documented never to fail
	return hex.EncodeToString(b)
}

func newEtag() string { return base64.StdEncoding.EncodeToString([]byte(randomHex(8))) }

func now() string { return time.Now().UTC().Format(time.RFC3339Nano) }
