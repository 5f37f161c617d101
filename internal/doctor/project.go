package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-dev/slipway/internal/gcp"
	"github.com/slipway-dev/slipway/internal/words"
)

const seeRequests = "Run the same command again; with --verbose it shows each request."

// Cloud checks the credentials, the project and, if ref has a name, that cluster and the namespace in it.
func Cloud(ctx context.Context, getenv func(string) string, ref gcp.Ref, namespace string) []Check {
	cloud, err := gcp.New(ctx, getenv)
	if err != nil {
		return []Check{trouble("credentials", Failed, err, seeRequests)}
	}
	var (
		p       = project{id: ref.Project, making: ref.Name == ""}
		cluster []Check
		gkeErr  error
		reading sync.WaitGroup
	)
	var apis, permissions []string
	for _, need := range Needs() {
		apis = append(apis, need.APIs...)
		for _, role := range need.Roles {
			permissions = append(permissions, role.Permissions...)
		}
	}
	reading.Go(func() { p.disabled, p.apisErr = cloud.DisabledAPIs(ctx, p.id, apis) })
	reading.Go(func() { p.lacked, p.permissionsErr = cloud.LackedPermissions(ctx, p.id, permissions) })
	reading.Go(func() { cluster, gkeErr = gke(ctx, cloud, ref, namespace) })
	reading.Wait()

	// Only an answer proves credentials. Where none came, the checks below say why.
	var checks []Check
	errs := []error{gkeErr, p.apisErr, p.permissionsErr}
	if i := slices.IndexFunc(errs, func(err error) bool { return errors.Is(err, gcp.ErrCredentials) }); i >= 0 {
		refusal, _ := errors.AsType[*gcp.Error](errs[i])
		return []Check{trouble("credentials", Failed, refusal, seeRequests)}
	} else if slices.Contains(errs, nil) {
		source := "your Application Default Credentials"
		if cloud.HasStaticToken() {
			source = "CLOUDSDK_AUTH_ACCESS_TOKEN"
		}
		checks = append(checks, passed("credentials", "Google Cloud accepts %s", source))
	}
	if gkeErr != nil {
		fix := seeRequests
		if gcp.IsNotFound(gkeErr) {
			fix = "Check --cluster, --project and --zone, or make it with `slipway cluster create`."
		}
		cluster = []Check{trouble("gke", Failed, gkeErr, fix)}
	}
	return slices.Concat(checks, p.judge(), cluster)
}

// project is what could be learnt of a project.
type project struct {
	id string
	// making says that no cluster is named, so the question is whether one can be made.
	making                  bool
	disabled, lacked        []string
	apisErr, permissionsErr error
}

func (p project) judge() (checks []Check) {
	// slipway works without these two calls, so their refusal is no failure.
	if p.apisErr != nil {
		checks = append(checks, p.unchecked("apis", p.apisErr, "serviceusage"+domain, "roles/serviceusage.serviceUsageConsumer"))
	}
	if p.permissionsErr != nil {
		checks = append(checks, p.unchecked("permissions", p.permissionsErr, "cloudresourcemanager"+domain, ""))
	}
	for _, need := range Needs() {
		// What was not read must not pass for being in order.
		if c := p.meets(need); c.Status != OK || p.permissionsErr == nil && (p.apisErr == nil || need.APIs == nil) {
			checks = append(checks, c)
		}
	}
	return checks
}

func (p project) unchecked(name string, err error, api, role string) Check {
	c := trouble(name, Warning, fmt.Errorf("not checked: %w", err), seeRequests)
	switch {
	case errors.Is(err, gcp.ErrAPIDisabled):
		c.Fix = p.enable(api)
	case errors.Is(err, gcp.ErrPermission) && role != "":
		c.Fix = p.grant(role)
	}
	return c
}

func (p project) meets(need Need) Check {
	var lacks, fixes []string
	fatal := false
	if off := common(need.APIs, p.disabled); off != nil {
		lacks, fixes = append(lacks, "enable "+strings.Join(off, " and ")), append(fixes, p.enable(off...))
		fatal = need.Basic
	}
	for _, role := range need.Roles {
		if missing := common(role.Permissions, p.lacked); missing != nil {
			lack := "get " + words.Few(missing, 3)
			if role.Instead != "" {
				lack += " (unless you hold it on " + role.Instead + ")"
			}
			lacks, fixes = append(lacks, lack), append(fixes, p.grant(role.Name))
			fatal = fatal || need.Basic && p.making && role.Instead == ""
		}
	}
	if lacks == nil {
		return passed(need.Name, "Ready for %s", need.For)
	}
	c := Check{Name: need.Name, Status: Warning, Detail: "For " + need.For + ": " + strings.Join(lacks, "; "), Fix: strings.Join(fixes, "\n")}
	if fatal {
		c.Status = Failed
	}
	return c
}

func (p project) enable(apis ...string) string {
	return "gcloud services enable " + strings.Join(apis, " ") + " --project " + p.id
}

func (p project) grant(role string) string {
	return "gcloud projects add-iam-policy-binding " + p.id + " --member user:EMAIL --role " + role
}

func common(these, those []string) (both []string) {
	for _, s := range these {
		if slices.Contains(those, s) {
			both = append(both, s)
		}
	}
	return both
}
