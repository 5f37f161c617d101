package gcp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
)

// Kind is a class of failure. Test for one with errors.Is.
type Kind string

func (k Kind) Error() string { return string(k) }

// The kinds that callers, or users, treat differently.
const (
	ErrNotFound    Kind = "not found"
	ErrExists      Kind = "already exists"
	ErrStockout    Kind = "stock-out"
	ErrQuota       Kind = "out of quota"
	ErrPermission  Kind = "permission denied"
	ErrAPIDisabled Kind = "API not enabled"
	ErrBilling     Kind = "billing not enabled"
	ErrCredentials Kind = "no valid Google Cloud credentials"
	// ErrBusy means that other operations are in the way.
	ErrBusy Kind = "busy"
	// ErrUnavailable is a rate limit, an outage or a lost connection.
	ErrUnavailable Kind = "Google Cloud did not answer"
)

// advice is what the user can do, and so whether trying again can help.
func (k Kind) advice() string {
	switch k {
	case ErrStockout:
		return "The zone has no such machines free right now. Run the same command later, or use flex-start, a reservation or another zone."
	case ErrQuota:
		return "Trying again will not help until the quota is raised or freed: https://console.cloud.google.com/iam-admin/quotas"
	case ErrPermission:
		return "Check the project ID, and ask its owner for a role with that permission."
	case ErrAPIDisabled:
		return "Enable it at https://console.cloud.google.com/apis/library and run the same command again."
	case ErrBilling:
		return "Link a billing account at https://console.cloud.google.com/billing and run the same command again."
	case ErrCredentials:
		return "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS or CLOUDSDK_AUTH_ACCESS_TOKEN. To try slipway with no account, run `slipway demo`."
	case ErrBusy, ErrUnavailable:
		return "Run the same command again."
	}
	return ""
}

// Error is a failure in the cloud's own words, classified.
type Error struct {
	Kind    Kind // empty if it fits none
	Message string

	retryAfter time.Duration
	// refused says that the request is known to have had no effect.
	refused bool
}

func (e *Error) Error() string {
	advice := e.Kind.advice()
	if advice == "" {
		return e.Message
	}
	return string(e.Kind) + ": " + e.Message + "\n" + advice
}

// Is matches the error's kind.
func (e *Error) Is(target error) bool { return target == error(e.Kind) }

// Temporary reports whether the same request may succeed later.
func (e *Error) Temporary() bool { return e.Kind == ErrUnavailable }

// IsNotFound reports whether the cloud said that the thing does not exist.
func IsNotFound(err error) bool { return errors.Is(err, ErrNotFound) }

// classify turns an error from one of Google's clients into an *Error.
func classify(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*oauth2.RetrieveError](err); ok && kindOf(e.Response.StatusCode, "") != ErrUnavailable {
		return &Error{Kind: ErrCredentials, Message: cmp.Or(e.ErrorDescription, e.ErrorCode, e.Response.Status)}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Message: err.Error()}
	}
	api, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return &Error{Kind: ErrUnavailable, Message: err.Error()}
	}
	seconds, _ := strconv.Atoi(api.Header.Get("Retry-After"))
	return &Error{
		Kind:       kindOf(api.Code, api.Message+" "+api.Body),
		Message:    cmp.Or(api.Message, "HTTP "+strconv.Itoa(api.Code)+" "+http.StatusText(api.Code)),
		retryAfter: time.Duration(seconds) * time.Second,
		refused:    api.Code < http.StatusInternalServerError,
	}
}

// kindOf classifies by reason and wording before status, because a 403 alone has at
// least five meanings. status is 0 for the failure of an operation.
func kindOf(status int, text string) Kind {
	text = strings.ToLower(text)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
	}
	switch {
	case status == http.StatusNotFound:
		return ErrNotFound
	case status == http.StatusUnauthorized:
		return ErrCredentials
	case says("service_disabled", "accessnotconfigured"):
		return ErrAPIDisabled
	case says("billing_disabled"):
		return ErrBilling
	case says("cluster_already_has_operation", "incompatible operation", "please wait and try again", "concurrent operations quota", "resourcenotready"):
		return ErrBusy
	case says("gce_stockout", "zone_resource_pool_exhausted", "does not have enough resources", "lack of capacity", "requested resource is exhausted",
		"does not have available resources"):
		return ErrStockout
	case status == http.StatusTooManyRequests, status >= http.StatusInternalServerError && status != http.StatusNotImplemented,
		says("ratelimitexceeded", "rate_limit_exceeded"):
		return ErrUnavailable
	case says("quota_exceeded", "quotaexceeded", "quota to satisfy request"):
		return ErrQuota
	case status == http.StatusForbidden:
		return ErrPermission
	case status == http.StatusConflict && !says(`"aborted"`):
		return ErrExists
	}
	return ""
}
