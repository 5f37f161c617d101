package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// documents yields the root of each document in turn, so that only one tree is
// held at a time. An error is the last thing yielded.
func documents(name string, text []byte) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		if Entries(text) > MaxEntries {
			yield(nil, Origin{File: name}.Errorf("has more than the limit of %d lines and list entries; split it", MaxEntries))
			return
		}
		if roots, ok := jsonDocuments(text); ok {
			for _, root := range roots {
				if !yield(root, nil) {
					break
				}
			}
			return
		}
		loader, err := yaml.NewLoader(bytes.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
		for err == nil {
			var document yaml.Node
			if err = loader.Load(&document); err == nil && !yield(document.Content[0], nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(nil, syntaxError(name, text, err))
		}
	}
}

func countAll(text []byte, marks ...string) int {
	n := 0
	for _, mark := range marks {
		n += bytes.Count(text, []byte(mark))
	}
	return n
}

func syntaxError(name string, text []byte, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{Origin: Origin{File: name}, Err: err}
	}
	at := Origin{name, cause.Mark.Line}
	// The parser often notices only on the line after the cause.
	for _, number := range []int{at.Line, at.Line - 1} {
		if reason := pasted(lineOf(text, number)); reason != "" {
			return Origin{name, number}.Errorf("%s", reason)
		}
	}
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(lineOf(text, at.Line), " "), []byte("\t")):
		err = errors.New("the line is indented with a tab, which YAML does not allow; use spaces")
	case strings.HasPrefix(cause.Message, "unknown anchor"):
		// The parser's message quotes what is most often a password that starts with a star.
		err = errors.New("a value that starts with * names an anchor, and there is none of that name above; if it is text, put it in quotes")
	case cause.ContextMsg != "" && cause.ContextMark.Line != at.Line:
		err = fmt.Errorf("%s, %s that starts on line %d", cause.Message, cause.ContextMsg, cause.ContextMark.Line)
	default:
		err = errors.New(cause.Message)
	}
	return &Error{Origin: at, Err: err, Column: cause.Mark.Column}
}

// pasted names what a line picked up from a web page or a chat, if anything.
func pasted(line []byte) string {
	switch {
	case bytes.HasPrefix(line, []byte("```")):
		return "this is a Markdown code fence; remove it"
	case bytes.Contains(line, []byte(":\u00a0")):
		return "a no-break space (U+00A0) follows the colon; use a plain space"
	default:
		return ""
	}
}

func lineOf(text []byte, number int) []byte {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return nil
}

// jsonDocuments reads text if it is JSON. A YAML parser does not take objects
// that simply follow each other, as jq prints them, nor every JSON escape.
func jsonDocuments(text []byte) (roots []*yaml.Node, ok bool) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return nil, false
	}
	tokens := json.NewDecoder(bytes.NewReader(text))
	tokens.UseNumber()
	stream := &yaml.Node{}
	open := []*yaml.Node{stream}
	line, counted := 1, int64(0)
	for len(open) <= MaxDepth {
		token, err := tokens.Token()
		if err != nil {
			return stream.Content, errors.Is(err, io.EOF) && len(open) == 1
		}
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		if len(open) == 1 && token != json.Delim('{') {
			break // Bare values need nothing between them, so Entries has not counted them.
		}
		line += bytes.Count(text[counted:tokens.InputOffset()], []byte("\n"))
		counted = tokens.InputOffset()

		node, parent := jsonNode(token), open[len(open)-1]
		node.Line = line
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return nil, false
}

func jsonNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: token}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
	}
}
