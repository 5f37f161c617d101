package gcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// Reservation is a Compute Engine reservation.
type Reservation struct {
	compute.Reservation
	// MaintenanceInterval is what pools must ask for. It is empty if they may choose.
	MaintenanceInterval string
}

// Reservation reads a reservation. Only the beta API has its maintenance
// interval, and the generated client for that is too large to link for one field.
func (c *Client) Reservation(ctx context.Context, project, zone, name string) (*Reservation, error) {
	api := service{c.http, strings.TrimSuffix(strings.Replace(c.compute.BasePath, "/compute/v1", "/compute/beta", 1), "/") + "/"}
	body, err := send[json.RawMessage](ctx, api, http.MethodGet, "projects/"+project+"/zones/"+zone+"/reservations/"+name, nil)
	if err != nil {
		return nil, err
	}
	var r Reservation
	var beta struct {
		SpecificReservation struct {
			InstanceProperties struct{ MaintenanceInterval string }
		}
	}
	err = errors.Join(json.Unmarshal(*body, &r.Reservation), json.Unmarshal(*body, &beta))
	r.MaintenanceInterval = beta.SpecificReservation.InstanceProperties.MaintenanceInterval
	return &r, err
}

// SubBlocks lists the sub-blocks of one block of a reservation.
func (c *Client) SubBlocks(ctx context.Context, project, zone, reservation, block string) ([]*compute.ReservationSubBlock, error) {
	list := c.compute.ReservationSubBlocks.List(project, zone, "reservations/"+reservation+"/reservationBlocks/"+block)
	return listAll(ctx, list.Pages, func(l *compute.ReservationSubBlocksListResponse) []*compute.ReservationSubBlock { return l.Items })
}

// Blocks names the blocks of a reservation.
func (c *Client) Blocks(ctx context.Context, project, zone, reservation string) ([]string, error) {
	return listAll(ctx, c.compute.ReservationBlocks.List(project, zone, reservation).Pages, func(l *compute.ReservationBlocksListResponse) (names []string) {
		for _, block := range l.Items {
			names = append(names, block.Name)
		}
		return names
	})
}
