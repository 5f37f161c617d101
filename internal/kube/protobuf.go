package kube

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/runtime"
)

// omitted names the fields of a message that are not worth decoding, by their numbers in
// Kubernetes' generated.proto, which never change. A nil value stands for all of a field.
type omitted map[protowire.Number]omitted

// strip appends a message, less what is omitted, to out.
func (o omitted) strip(out, message []byte) ([]byte, error) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		switch inner, named := o[number]; {
		case !named || kind != protowire.BytesType:
			out = append(out, message[:size]...)
		case inner != nil:
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):size])
			out = protowire.AppendTag(out, number, kind)
			start := len(out)
			var err error
			if out, err = inner.strip(out, value); err != nil {
				return nil, err
			}
			out = slices.Insert(out, start, protowire.AppendVarint(nil, uint64(len(out)-start))...)
		}
		message = message[size:]
	}
	return out, nil
}

type protoMessage[T any] interface {
	*T
	Unmarshal([]byte) error
}

// eachBuiltIn is Each in protobuf, which costs the server a tenth of what JSON does. client-go
// decodes such a list only whole, which takes either all its memory or a round trip for each page.
func eachBuiltIn[T any, P protoMessage[T]](ctx context.Context, c *Client, q Query, omit omitted, visit func(*T)) error {
	req := c.request("GET", q).SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON)
	return c.readList(ctx, q, req, func(body io.Reader) error {
		r := bufio.NewReaderSize(body, 64<<10)
		if start, _ := r.Peek(len(protobufMagic)); string(start) != protobufMagic {
			return new(listHead).decode(r, visiting(visit))
		}
		var stripped []byte
		return eachProtobufItem(r, func(item []byte) (err error) {
			obj := new(T)
			if stripped, err = omit.strip(stripped[:0], item); err == nil {
				err = P(obj).Unmarshal(stripped)
			}
			if err == nil {
				visit(obj)
			}
			return err
		})
	})
}

const protobufMagic = "k8s\x00"

// eachProtobufItem reads the magic and a runtime.Unknown, whose field 2 is a list, whose field 2 is the items.
// All fields of both are counted bytes, and the list's own count is what proves it whole.
func eachProtobufItem(r *bufio.Reader, visit func([]byte) error) error {
	const payload, mostBytes = 2, 64 << 20
	var value []byte
	inList, left := false, 0
	for _, _ = r.Discard(len(protobufMagic)); !inList || left > 0; {
		tag, tagErr := binary.ReadUvarint(r)
		size, sizeErr := binary.ReadUvarint(r)
		number, kind := protowire.DecodeTag(tag)
		switch err := errors.Join(tagErr, sizeErr); {
		case err != nil:
			return fmt.Errorf("the answer was cut short: %w", err)
		case number == payload && !inList:
			inList, left = true, int(size)
			continue
		case kind != protowire.BytesType || size > mostBytes:
			return errors.New("the answer is not a list")
		}
		value = slices.Grow(value[:0], int(size))[:size]
		if _, err := io.ReadFull(r, value); err != nil {
			return fmt.Errorf("the answer was cut short: %w", err)
		}
		if left -= protowire.SizeTag(number) + protowire.SizeBytes(len(value)); number == payload {
			if err := visit(value); err != nil {
				return err
			}
		}
	}
	return nil
}
