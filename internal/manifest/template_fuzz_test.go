package manifest

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
)

func FuzzATemplateRendersAlikeHoweverItIsSaved(f *testing.F) {
	f.Add("%{ for i in range(3) ~}\n${upper(v)}-${i * 1.5}\n%{ endfor ~}\n")
	f.Add(`${cidrsubnet("10.0.0.0/8", 8, 2)} ${cidrhost("fd00::/64", -1)} ${format("%5d", 1)} ${lookup({a = v}, "b", "c")} ${yamlencode([v])}`)
	vars := Vars{"v": cty.StringVal("größe")}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Render("t", []byte(text), vars)
		if _, ok := errors.AsType[*Error](err); err != nil && (!ok || strings.Contains(err.Error(), "goroutine")) || len(got) > MaxSize {
			t.Fatalf("got %d bytes and %v", len(got), err)
		}
		if err != nil || strings.ContainsAny(text, "\r\ufeff") {
			return
		}
		again, err := Render("t", []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), vars)
		if err != nil || !bytes.Equal(got, again) {
			t.Fatalf("%q, but saved on Windows %q, %v", got, again, err)
		}
	})
}

func TestATemplatesMistakeDoesNotQuoteAVariable(t *testing.T) {
	_, err := Render("t", []byte("${tonumber(db.password)}"), Vars{"db": cty.ObjectVal(map[string]cty.Value{"password": cty.StringVal("hunter2")})})
	if err == nil || !strings.Contains(err.Error(), "cannot convert (hidden) to number") {
		t.Errorf("got %v", err)
	}
}
