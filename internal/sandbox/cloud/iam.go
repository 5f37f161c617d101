package cloud

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// conditionalVersion is the version of a policy that has conditions.
const conditionalVersion = 3

var (
	isRole   = pattern(`(roles|(projects|organizations)/[-a-z0-9]+/roles)/[a-zA-Z0-9_.]+`)
	isMember = pattern(`allUsers|allAuthenticatedUsers|(deleted:)?(user|group|serviceAccount):[^@\s]+@[^@\s]+|` +
		`serviceAccount:[-a-z0-9]+\.svc\.id\.goog\[[-a-z0-9]+/[-.a-z0-9]+\]|(domain|projectOwner|projectEditor|projectViewer):\S+|` +
		`principal(Set)?://iam\.googleapis\.com/(projects/[0-9]+/locations/global/workloadIdentityPools|locations/global/workforcePools)/\S+`)
	isPermission = pattern(`[a-z0-9]+(\.[a-zA-Z0-9]+){2}`)
)

// iamPolicy is the shape that Resource Manager and Cloud Storage share. Each keeps its own fields when rendered.
type iamPolicy struct {
	Kind         string       `json:"kind,omitempty"`
	ResourceID   string       `json:"resourceId,omitempty"`
	Version      int          `json:"version"`
	Etag         string       `json:"etag"`
	Bindings     []binding    `json:"bindings,omitempty"`
	AuditConfigs []sentFields `json:"auditConfigs,omitempty"`
}

type binding struct {
	Role      string     `json:"role"`
	Members   []string   `json:"members"`
	Condition *condition `json:"condition,omitempty"`
}

type condition struct {
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Expression  string `json:"expression"`
	Location    string `json:"location,omitempty"`
}

func (p *iamPolicy) conditional() bool {
	return slices.ContainsFunc(p.Bindings, func(b binding) bool { return b.Condition != nil })
}

// view hides conditions from a client that asks for an older version, as "Understanding allow policies" describes.
func (p *iamPolicy) view(version int) (any, error) {
	if version < 0 || version == 2 || version > conditionalVersion {
		return nil, invalid("Invalid policy version %d: it must be 0, 1 or 3.", version)
	}
	out := clone(p)
	if version < conditionalVersion {
		out.Version = 1
		for i, b := range out.Bindings {
			if b.Condition != nil {
				out.Bindings[i] = binding{Role: fmt.Sprintf("%s_withcond_%.10x", b.Role, sha256.Sum256(encode(b.Condition))), Members: b.Members}
			}
		}
	}
	return out, nil
}

// replace takes the bindings of another policy, whose etag has been checked. With no etag it overwrites blindly.
func (p *iamPolicy) replace(next *iamPolicy) error {
	if next.Version != conditionalVersion && (next.conditional() || next.Etag != "" && p.conditional()) {
		return invalid("Specified policy version (%d) must be at least 3 based on the policy's contents.", next.Version)
	}
	var merged []binding
	for _, b := range next.Bindings {
		if err := b.check(); err != nil {
			return err
		}
		i := slices.IndexFunc(merged, func(m binding) bool { return m.Role == b.Role && *read(m.Condition) == *read(b.Condition) })
		if i < 0 {
			i, merged = len(merged), append(merged, binding{Role: b.Role, Condition: b.Condition})
		}
		merged[i].Members = slices.Compact(slices.Sorted(slices.Values(slices.Concat(merged[i].Members, b.Members))))
	}
	p.Bindings = slices.DeleteFunc(merged, func(b binding) bool { return len(b.Members) == 0 })
	slices.SortStableFunc(p.Bindings, func(a, b binding) int { return cmp.Compare(a.Role, b.Role) })
	if p.Version, p.Etag = 1, newEtag(); p.conditional() {
		p.Version = conditionalVersion
	}
	return nil
}

func (b binding) check() error {
	switch {
	case !isRole(b.Role) || strings.Contains(b.Role, "_withcond_"):
		return invalid("Role %s is not supported for this resource.", b.Role)
	case b.Condition != nil && (b.Condition.Title == "" || b.Condition.Expression == ""):
		return invalid("The condition on role %s needs a title and an expression.", b.Role)
	}
	for _, member := range b.Members {
		if !isMember(member) {
			return invalid("The member %s is of an unknown type. Please set a valid type prefix for the member.", member)
		}
	}
	return nil
}

// policyOf returns the policy of a project or a bucket, which starts with no bindings.
func (s *Server) policyOf(resource string) *iamPolicy {
	if s.iam[resource] == nil {
		s.iam[resource] = &iamPolicy{Kind: "storage#policy", ResourceID: resource, Version: 1, Etag: newEtag()}
	}
	return s.iam[resource]
}

func bucketResource(name string) string { return "projects/_/buckets/" + name }

func (s *Server) getProjectPolicy(c *call) (any, error) {
	var req struct {
		Options struct{ RequestedPolicyVersion int }
	}
	if err := c.decode(&req); err != nil {
		return nil, err
	}
	return s.policyOf("projects/" + c.project).view(req.Options.RequestedPolicyVersion)
}

func (s *Server) setProjectPolicy(c *call) (any, error) {
	var req struct {
		Policy     *iamPolicy
		UpdateMask string
	}
	policy := s.policyOf("projects/" + c.project)
	switch err := c.decode(&req); {
	case err != nil:
		return nil, err
	case req.Policy == nil:
		return nil, invalid("Field \"policy\" is required.")
	case req.Policy.Etag != "" && req.Policy.Etag != policy.Etag:
		return nil, refuse(http.StatusConflict, "ABORTED", "aborted",
			"There were concurrent policy changes. Please retry the whole read-modify-write with exponential backoff.")
	}
	mask := strings.Split(cmp.Or(req.UpdateMask, "bindings,etag"), ",")
	if !slices.Contains(mask, "bindings") {
		req.Policy.Bindings = policy.Bindings
	}
	if err := policy.replace(req.Policy); err != nil {
		return nil, err
	}
	if slices.Contains(mask, "auditConfigs") {
		policy.AuditConfigs = req.Policy.AuditConfigs
	}
	return policy, nil
}

func (s *Server) onBucketPolicy(h func(*call, *iamPolicy) (any, error)) handler {
	return func(c *call) (any, error) {
		if _, err := s.getBucket(c); err != nil {
			return nil, err
		}
		return h(c, s.policyOf(bucketResource(c.args[0])))
	}
}

// getBucketPolicy differs from Resource Manager's: it refuses a version that cannot show the conditions.
func getBucketPolicy(c *call, policy *iamPolicy) (any, error) {
	version, _ := strconv.Atoi(c.query.Get("optionsRequestedPolicyVersion")) // absent, or checked against the document
	if policy.conditional() && version < conditionalVersion {
		return nil, invalid("Requested policy version (%d) cannot be less than the existing policy version (3).", max(version, 1))
	}
	return policy.view(version)
}

func (s *Server) setBucketPolicy(c *call, policy *iamPolicy) (any, error) {
	next, bucket := &iamPolicy{}, s.buckets[c.args[0]]
	switch err := c.decode(next); {
	case err != nil:
		return nil, err
	case next.Etag != "" && next.Etag != policy.Etag:
		return nil, conditionNotMet(unmetPrecondition)
	case next.conditional() && !read(read(bucket.IamConfiguration).UniformBucketLevelAccess).Enabled:
		return nil, conditionNotMet("To set IAM conditions in this bucket, enable uniform bucket-level access.")
	}
	if err := policy.replace(next); err != nil {
		return nil, err
	}
	bucket.Metageneration++
	return policy, nil
}

// testPermissions grants the caller everything, except what a permission fault would refuse.
func (s *Server) testPermissions(c *call) (any, error) {
	asked := struct {
		Kind        string   `json:"kind"`
		Permissions []string `json:"permissions,omitempty"`
	}{"storage#testIamPermissionsResponse", c.query["permissions"]}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	for _, permission := range asked.Permissions {
		if !isPermission(permission) {
			return nil, invalid("Permission %s is not valid for this resource.", permission)
		}
	}
	asked.Permissions = slices.DeleteFunc(asked.Permissions, func(permission string) bool {
		return slices.ContainsFunc(s.faults, func(f *Fault) bool { return f.Kind == Permission && strings.Contains(permission, f.Match) })
	})
	return asked, nil
}

func (s *Server) testBucketPermissions(c *call, _ *iamPolicy) (any, error) {
	return s.testPermissions(c)
}
