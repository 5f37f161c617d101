package cloud

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// apiError is a refusal in the terms of Google's error model.
type apiError struct {
	code int
	// status is the canonical code's name, and reason the older one in the "errors" list.
	status, reason string
	message        string
	// info is the reason in a google.rpc.ErrorInfo detail, if the error has one.
	info     string
	metadata map[string]string
}

func (e *apiError) Error() string { return e.message }

func refuse(code int, status, reason, format string, args ...any) *apiError {
	return &apiError{code: code, status: status, reason: reason, message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "INVALID_ARGUMENT", "badRequest", format, args...)
}

func invalidField(field string, value any, format string, args ...any) error {
	return invalid("Invalid value for field %q: %q. %s", field, fmt.Sprint(value), fmt.Sprintf(format, args...))
}

func failedPrecondition(format string, args ...any) *apiError {
	return refuse(http.StatusBadRequest, "FAILED_PRECONDITION", "failedPrecondition", format, args...)
}

func notFound(format string, args ...any) error {
	return refuse(http.StatusNotFound, "NOT_FOUND", "notFound", format, args...)
}

func alreadyExists(format string, args ...any) error {
	return refuse(http.StatusConflict, "ALREADY_EXISTS", "alreadyExists", format, args...)
}

func forbidden(format string, args ...any) *apiError {
	return refuse(http.StatusForbidden, "PERMISSION_DENIED", "forbidden", format, args...)
}

func unauthenticated() error {
	return refuse(http.StatusUnauthorized, "UNAUTHENTICATED", "authError",
		"Request had invalid authentication credentials. Expected OAuth 2 access token.")
}

func unavailable() error {
	return refuse(http.StatusServiceUnavailable, "UNAVAILABLE", "backendError", "The service is currently unavailable.")
}

// conditionNotMet is how Compute Engine and Cloud Storage refuse a stale write.
func conditionNotMet(message string) error {
	return refuse(http.StatusPreconditionFailed, "FAILED_PRECONDITION", "conditionNotMet", "%s", message)
}

// notEmulated is for what the real service offers and the sandbox does not.
func notEmulated(what string) error {
	return refuse(http.StatusNotImplemented, "UNIMPLEMENTED", "notImplemented", "The sandbox does not emulate %s.", what)
}

// checkEtag refuses a write that was prepared from an older state. The etag is optional.
func checkEtag(sent, current string) error {
	if sent != "" && sent != current {
		return refuse(http.StatusConflict, "ABORTED", "aborted", "The etag %q is not the resource's current one.", sent)
	}
	return nil
}

func writeError(w http.ResponseWriter, service string, err error) {
	var e *apiError
	if !errors.As(err, &e) {
		e = refuse(http.StatusInternalServerError, "INTERNAL", "internalError", "%v", err)
	}
	type item struct {
		Type     string            `json:"@type,omitempty"`
		Message  string            `json:"message,omitempty"`
		Domain   string            `json:"domain"`
		Reason   string            `json:"reason"`
		Metadata map[string]string `json:"metadata,omitempty"`
	}
	body := struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
		Errors  []item `json:"errors"`
		Status  string `json:"status,omitempty"`
		Details []item `json:"details,omitempty"`
	}{Code: e.code, Message: e.message, Errors: []item{{Message: e.message, Domain: "global", Reason: e.reason}}}
	// Compute Engine and Cloud Storage are older than canonical codes.
	if service != "compute" && service != "storage" {
		body.Status = e.status
	}
	if e.info != "" {
		body.Details = []item{{Type: "type.googleapis.com/google.rpc.ErrorInfo", Domain: service + ".googleapis.com", Reason: e.info, Metadata: e.metadata}}
	}
	switch e.code {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://accounts.google.com/"`)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(e.code)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": body}) // a client that has gone needs no answer
}
