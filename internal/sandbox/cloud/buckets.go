package cloud

import (
	"cmp"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	storage "google.golang.org/api/storage/v1"
)

const unmetPrecondition = "At least one of the pre-conditions you specified did not hold."

var isBucketName = pattern(`[a-z0-9][-_.a-z0-9]{1,61}[a-z0-9]`)

func (s *Server) insertBucket(c *call) (any, error) {
	b := &storage.Bucket{}
	if err := c.decode(b); err != nil {
		return nil, err
	}
	if err := checkBucket(b); err != nil {
		return nil, err
	}
	owner, err := strconv.ParseUint(projectNumber(c.project), 10, 64)
	if err != nil {
		return nil, err
	}
	if taken := s.buckets[b.Name]; taken != nil {
		message := "The requested bucket name is not available. The bucket namespace is shared by all users of the system."
		if taken.ProjectNumber == owner {
			message = "Your previous request to create the named bucket succeeded and you already own it."
		}
		return nil, refuse(http.StatusConflict, "ALREADY_EXISTS", "conflict", "%s", message)
	}
	b.Kind, b.Id, b.SelfLink = "storage#bucket", b.Name, "https://www.googleapis.com/storage/v1/b/"+b.Name
	b.ProjectNumber, b.Metageneration, b.Etag = owner, 1, "CAE="
	b.TimeCreated = now()
	b.Updated = b.TimeCreated
	b.StorageClass = cmp.Or(b.StorageClass, "STANDARD")
	b.Location, b.LocationType = strings.ToUpper(cmp.Or(b.Location, "US")), "multi-region"
	if isRegion(strings.ToLower(b.Location)) {
		b.LocationType = "region"
	}
	s.buckets[b.Name] = b
	return b, nil
}

func checkBucket(b *storage.Bucket) error {
	_, notAddress := netip.ParseAddr(b.Name)
	if !isBucketName(b.Name) || notAddress == nil || strings.HasPrefix(b.Name, "goog") || strings.Contains(b.Name, "google") {
		return invalid("Invalid bucket name: '%s'", b.Name)
	}
	switch location := strings.ToLower(b.Location); location {
	case "", "us", "eu", "asia":
	default:
		if !isRegion(location) {
			return invalid("The specified location constraint is not valid.")
		}
	}
	return checkResourceLabels("labels", b.Labels)
}

func (s *Server) getBucket(c *call) (any, error) {
	b := s.buckets[c.args[0]]
	if b == nil {
		return nil, notFound("The specified bucket does not exist.")
	}
	generation := strconv.FormatInt(b.Metageneration, 10)
	if cmp.Or(c.query.Get("ifMetagenerationMatch"), generation) != generation || c.query.Get("ifMetagenerationNotMatch") == generation {
		return nil, conditionNotMet(unmetPrecondition)
	}
	return b, nil
}

func (s *Server) listBuckets(c *call) (any, error) {
	byName := map[string]*storage.Bucket{}
	for name, b := range s.buckets {
		if strconv.FormatUint(b.ProjectNumber, 10) == projectNumber(c.project) && strings.HasPrefix(name, c.query.Get("prefix")) {
			byName[name] = b
		}
	}
	items, next, err := page(c, byName, 1000)
	return &storage.Buckets{Kind: "storage#buckets", Items: items, NextPageToken: next}, err
}

func (s *Server) deleteBucket(c *call) (any, error) {
	_, err := s.getBucket(c)
	if err == nil {
		delete(s.buckets, c.args[0])
		delete(s.iam, bucketResource(c.args[0]))
	}
	return nil, err
}
