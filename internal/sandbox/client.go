package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/slipway-dev/slipway/internal/sandbox/cloud"
)

// Status describes a running sandbox.
type Status struct {
	PID       int     `json:"pid"`
	Dir       string  `json:"dir"`
	CloudURL  string  `json:"cloud_url"`
	MirrorURL string  `json:"mirror_url"`
	Options   Options `json:"options"`
	// Resources is everything that exists in the emulator.
	Resources []cloud.Resource `json:"resources"`
	// Problems names the control planes that have died, and why.
	Problems []string `json:"problems,omitempty"`
	// Strikes is the faults that cloud requests have met, oldest first.
	Strikes []cloud.Strike `json:"strikes,omitempty"`
}

// RefusedError is the daemon's answer to a request that is wrong.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

// Status reports what the sandbox holds.
func (s *Sandbox) Status(ctx context.Context) (Status, error) {
	status := Status{PID: s.state.PID, Dir: s.dir, CloudURL: s.state.CloudURL, MirrorURL: s.state.MirrorURL, Options: s.state.Options}
	var held contents
	err := s.call(ctx, contentsPath, nil, &held)
	status.Resources, status.Problems, status.Strikes = held.Resources, held.Problems, held.Strikes
	return status, err
}

// Reserve makes a Compute Engine reservation.
func (s *Sandbox) Reserve(ctx context.Context, r cloud.Reservation) error {
	return s.call(ctx, reservePath, r, nil)
}

// Inject arranges a fault. For a preemption or a restart it returns when the node or the API server is back.
func (s *Sandbox) Inject(ctx context.Context, f Fault) error {
	return s.call(ctx, faultPath, f, nil)
}

// Requests copies the journal of clients' requests to w, as lines of JSON.
func (s *Sandbox) Requests(w io.Writer) error {
	file, err := os.Open(filepath.Join(s.dir, journalFile))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil // without a last line that is still being written
		}
		if err == nil {
			_, err = w.Write(line)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Sandbox) call(ctx context.Context, path string, in, out any) error {
	body, err := json.Marshal(in)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.state.CloudURL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.state.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("reach the sandbox: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return RefusedError(bytes.TrimSpace(text))
	}
	return json.NewDecoder(response.Body).Decode(&out)
}
