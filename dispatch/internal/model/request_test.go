package model

import (
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"agentd/internal/config"
)

func TestSiblingsShareTheirPrefix(t *testing.T) {
	for _, api := range apis() {
		f := always(okStream(api))
		m := resolve(t, f.pool(t), settings(api, "https://api.openai.com/v1"), "p/m")
		complete(t, m, ask("FIRST"))
		complete(t, m, ask("SECOND"))
		prefix, _, _ := strings.Cut(f.bodies[0], "FIRST")
		if !strings.HasPrefix(f.bodies[1], prefix+"SECOND") {
			t.Errorf("%s: the bodies differ before the prompt:\n%s\n%s", api, f.bodies[0], f.bodies[1])
		}
		wantInOrder(t, prefix, "Search.", "Be brief.")
	}
}

func TestFieldsForOneServiceOnly(t *testing.T) {
	for _, c := range []struct{ api, url, model, want, not string }{
		{"openai", "https://api.openai.com/v1", "m", `"max_completion_tokens":99,"prompt_cache_key":`, "cache_control"},
		{"responses", "https://api.openai.com/v1", "m", `"max_output_tokens":99,"prompt_cache_key":`, "cache_control"},
		{"openai", "http://p.test/v1", "m", `"max_tokens":99`, "cache"},
		{"responses", "http://p.test/v1", "m", `"store":false`, "cache"},
		{"openai", "https://openrouter.ai/api/v1", "anthropic/claude-opus-5", `"cache_control":`, "prompt_cache_breakpoint"},
		{"openai", "https://openrouter.ai/api/v1", "qwen/m", `"prompt_cache_key":`, "cache_control"},
	} {
		f, r := always(okStream(c.api)), ask("go")
		r.MaxOutput = 99
		complete(t, resolve(t, f.pool(t), settings(c.api, c.url), "p/"+c.model), r)
		if !strings.Contains(f.last(), c.want) || strings.Contains(f.last(), c.not) {
			t.Errorf("%+v: sent %s", c, f.last())
		}
	}
}

func TestAnthropicCacheMarks(t *testing.T) {
	const mark = `,"cache_control":{"type":"ephemeral"}`
	f, r := always(okStream("anthropic")), ask("one")
	for _, text := range []string{"two", "three"} {
		r.Messages = append(r.Messages, Message{Role: "assistant", Text: "ok"}, user(text))
	}
	complete(t, f.model(t, "anthropic"), r)
	wantInOrder(t, f.last(), `{"type":"object"}`+mark, `"Be brief."`+mark, `"one"}`, `"two"`+mark, `"three"`+mark)
	if n := strings.Count(f.last(), mark); n != 4 {
		t.Errorf("%d marks; the API takes 4", n)
	}
}

// Each reply carries state that its provider wants back.
func TestOpaqueState(t *testing.T) {
	const call = `"tool_calls":[{"index":0,"id":"a","function":{"name":"grep","arguments":"{}"}`
	for name, c := range map[string]struct {
		api, stream string
		want        []string
	}{
		"reasoning_content": {"openai", events(
			`{"choices":[{"delta":{"reasoning_content":"SEC"}}]}`, `{"choices":[{"delta":{"reasoning_content":"RET",`+call+`}]}}]}`, "[DONE]"),
			[]string{`"content":null`, `"reasoning_content":"SECRET"`}},
		"reasoning": {"openai", events(`{"choices":[{"delta":{"reasoning":"SECRET",`+call+`}]}}]}`, "[DONE]"),
			[]string{`"reasoning":"SECRET"`}},
		"Gemini's signature": {"openai", events(`{"choices":[{"delta":{`+call+`,"extra_content":{"google":{"thought_signature":"SECRET"}}}]}}]}`, "[DONE]"),
			[]string{`"extra_content":{"google":{"thought_signature":"SECRET"}}`}},
		"OpenRouter's details": {"openai", events(
			`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"SEC"}]}}]}`,
			`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"RET"}]}}]}`,
			`{"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"s"},{"type":"reasoning.encrypted","data":"d"}],`+call+`}]}}]}`, "[DONE]"),
			[]string{`"reasoning_details":[{"index":0,"signature":"s","text":"SECRET","type":"reasoning.text"},{"type":"reasoning.encrypted","data":"d"}]`}},
		"thinking blocks": {"anthropic", events(
			`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"thinking":"hm"}}`,
			`{"type":"content_block_delta","index":0,"delta":{"signature":"SECRET"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"before"}}`,
			`{"type":"content_block_start","index":2,"content_block":{"type":"redacted_thinking","data":"SECRET2"}}`,
			`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"a","name":"grep","input":{}}}`,
			`{"type":"content_block_start","index":4,"content_block":{"type":"text","text":"after"}}`,
			`{"type":"message_stop"}`),
			[]string{`{"signature":"SECRET","thinking":"hm","type":"thinking"}`, `"before"`, `{"type":"redacted_thinking","data":"SECRET2"}`, `"tool_use"`, `"after"`}},
		"reasoning items": {"responses", events(
			`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"SECRET"}}`,
			`{"type":"response.output_item.done","item":{"type":"message","id":"msg_1","phase":"commentary","content":[{"text":"before"}]}}`,
			`{"type":"response.output_item.done","item":{"type":"function_call","id":"fc_1","call_id":"a","name":"grep","arguments":"{}"}}`,
			`{"type":"response.completed"}`),
			[]string{`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"SECRET"}`, `"msg_1"`, `"commentary"`, `"before"`, `"fc_1"`}},
	} {
		t.Run(name, func(t *testing.T) {
			f, r := always(c.stream), ask("go")
			stored, err := json.Marshal(complete(t, f.model(t, c.api), r).Message)
			var loaded Message
			if err != nil || json.Unmarshal(stored, &loaded) != nil {
				t.Fatal(err, string(stored))
			}
			r.Messages = append(r.Messages, loaded, Message{Role: "tool", ToolCallID: "a", Text: "found"})
			complete(t, f.model(t, c.api), r) // a new pool, as after a restart
			wantInOrder(t, f.last(), append(c.want, "found")...)

			complete(t, resolve(t, f.pool(t), settings(c.api, "http://p.test/v1"), "p/other"), r)
			if strings.Contains(f.last(), "SECRET") || strings.Contains(f.last(), "_1") {
				t.Errorf("another model was sent this one's state: %s", f.last())
			}
			wantInOrder(t, f.last(), `"a"`, "found")
		})
	}
}

// Transcripts outlive releases: this is a message as the first one stored it.
func TestStoredMessage(t *testing.T) {
	const stored = `{"role":"assistant","text":"hi","calls":[{"id":"a","name":"grep","args":{"n":1}}],"model":"p/m",` +
		`"opaque":{"v":1,"api":"anthropic","parts":[{"raw":{"type":"thinking"}},{"call":true},{"text":2}]}}`
	var msg Message
	if err := json.Unmarshal([]byte(stored), &msg); err != nil {
		t.Fatal(err)
	}
	f, r := always(okStream("anthropic")), ask("go")
	r.Messages = append(r.Messages, msg)
	complete(t, f.model(t, "anthropic"), r)
	wantInOrder(t, f.last(), `{"type":"thinking"}`, `"input":{"n":1}`, `"hi"`)
}

func TestQuirks(t *testing.T) {
	unsupported := func(param string) string {
		return `{"error":{"message":"Not with this model.","param":"` + param + `","code":"unsupported_parameter"}}`
	}
	message := func(text string) string { return `{"error":{"message":"` + text + `"}}` }
	for name, c := range map[string]struct {
		api        string
		status     int
		refusal    string
		bad, needs string // refused if the body has the one, or lacks the other
	}{
		"max_tokens":    {"openai", 400, unsupported("max_tokens"), `"max_tokens"`, `"max_completion_tokens":9000`},
		"output limit":  {"anthropic", 400, message("max_tokens: 9000 > 8192, which is the maximum"), "", `"max_tokens":4500`},
		"parallel":      {"openai", 400, unsupported("parallel_tool_calls"), "parallel_tool_calls", ""},
		"parallel, 500": {"responses", 500, message("Unsupported param: parallel_tool_calls"), "parallel_tool_calls", ""},
		"stream_options": {"openai", 422,
			`{"message":{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted","input":{"max_tokens":1}}]}}`, "stream_options", `"max_tokens"`},
		"include":           {"responses", 400, unsupported("include"), "include", ""},
		"cache marks":       {"anthropic", 400, message("unknown field cache_control"), "cache_control", ""},
		"reasoning refused": {"openai", 400, message("property 'reasoning' is unsupported"), `"reasoning"`, ""},
		"reasoning needed":  {"openai", 400, message("The reasoning_content in the thinking mode must be passed back"), "", `"reasoning_content"`},
		"signature needed":  {"openai", 400, `[` + message("Function call is missing a thought_signature") + `]`, "", "skip_thought_signature_validator"},
		"roles":             {"openai", 500, message("Conversation roles must alternate user/assistant"), "", `{"role":"assistant","content":"Go on."},{"role":"user"`},
		"Mistral's ids":     {"openai", 400, message("Tool call id must be a-z, A-Z, 0-9, with a length of 9."), "call_1", shortID("call_1")},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fake{answer: func(_ *http.Request, body string) (*http.Response, error) {
				if c.bad != "" && strings.Contains(body, c.bad) || !strings.Contains(body, c.needs) {
					return respond(c.status, c.refusal)
				}
				return respond(200, okStream(c.api))
			}}
			r := ask("go")
			r.SerialTools, r.MaxOutput = true, 9000
			r.Messages = append(r.Messages, Message{
				Role: "assistant", Model: "p/m", ToolCalls: []ToolCall{{ID: "call_1", Name: "grep"}},
				Opaque: opaque{Fields: &chatExtras{Reasoning: "hm"}}.encode("openai"),
			}, user("and then?"))
			p, s := f.pool(t), settings(c.api, "http://p.test/v1")
			for _, step := range []struct {
				model    string
				requests int
			}{{"p/m", 2}, {"p/m", 3}, {"p/other", 5}} {
				r.Messages[1].Model = step.model
				if complete(t, resolve(t, p, s, step.model), r); len(f.bodies) != step.requests {
					t.Fatalf("%d requests after %s, want %d", len(f.bodies), step.model, step.requests)
				}
			}
		})
	}
}

func TestRefusalThatNoQuirkCures(t *testing.T) {
	f := &fake{answer: func(*http.Request, string) (*http.Response, error) {
		return respond(400, `{"error":{"message":"I dislike max_tokens and stream_options"}}`)
	}}
	m, r := f.model(t, "openai"), ask("go")
	r.MaxOutput = 9
	_, err := m.Complete(t.Context(), r, Observer{})
	wantError(t, err, "400: I dislike")
	if len(f.bodies) > 4 || m.server.habitsOf("m").quirks != (quirks{}) {
		t.Errorf("%d requests, and remembered %+v", len(f.bodies), m.server.habitsOf("m").quirks)
	}
}

func TestCost(t *testing.T) {
	anthropic := events(`{"type":"message_start","message":{"usage":{"input_tokens":1000,"cache_read_input_tokens":10000,"cache_creation_input_tokens":2000}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":100}}`)
	chat := func(more string) string {
		return events(`{"choices":[{"delta":{},"finish_reason":"stop"}],"usage":{"prompt_tokens":1000,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":400}` + more + `}}`)
	}
	for _, c := range []struct {
		api, model, stream string
		own                config.Model
		microdollars       float64
	}{
		{"anthropic", "claude-sonnet-4-5", anthropic, config.Model{}, 1000*3 + 10000*0.3 + 2000*3.75 + 100*15},
		{"openai", "gpt-5", chat(""), config.Model{}, 600*1.25 + 400*0.125 + 100*10},
		{"openai", "gpt-4o", chat(""), config.Model{}, 600*2.5 + 400*1.25 + 100*10},
		{"openai", "gpt-4o", chat(`,"cost":0.5`), config.Model{}, 500000},
		{"openai", "m", chat(`,"cost":0.5`), config.Model{InputPrice: new(2.0), OutputPrice: new(4.0)}, 1000*2 + 100*4},
		{"openai", "m", chat(""), config.Model{}, 0},
		{"openai", "gpt-4o", chat(`,"cost":0.5,"is_byok":true,"cost_details":{"upstream_inference_cost":10}`), config.Model{}, 10.5e6},
		{"openai", "gpt-4o", chat(`,"cost":0.5,"is_byok":false,"cost_details":{"upstream_inference_cost":0.5}`), config.Model{}, 0.5e6},
		{"anthropic", "claude-sonnet-4-5", strings.Replace(anthropic, `"output_tokens"`, `"cost":0.5,"output_tokens"`, 1), config.Model{}, 0.5e6},
		{"openai", "claude-sonnet-4-5", chat(`,"cache_creation_input_tokens":500`), config.Model{}, 100*3 + 400*0.3 + 500*3.75 + 100*15},
	} {
		s := settings(c.api, "http://p.test/v1")
		s.Models["p/"+c.model] = c.own
		m := resolve(t, always(c.stream).pool(t), s, "p/"+c.model)
		if got := complete(t, m, ask("go")).Usage.CostUSD * 1e6; math.Abs(got-c.microdollars) > 1e-6 || m.Priced != (got > 0) {
			t.Errorf("%s: cost %v, priced %v; want %v", c.model, got, m.Priced, c.microdollars)
		}
	}
}

func TestUsageIsEstimatedWhenMissing(t *testing.T) {
	u := complete(t, always(okStream("openai")).model(t, "openai"), ask(strings.Repeat("word", 1000))).Usage
	if u.Input < 1000 || u.Input > 1100 || u.Output != 1 {
		t.Errorf("usage %+v", u)
	}
}

func TestASecretIsRemovedHoweverAServerEscapesIt(t *testing.T) {
	s := &server{base: &url.URL{}, secrets: []string{"a/b+c= é"}}
	for _, quoted := range []string{"a/b+c= é", "a%2Fb%2Bc%3D+%C3%A9", "a/b%2bc%3d%20%c3%a9", `a\/b+c\u003d \u00e9`, "a&#x2F;b&#43;c= &eacute;"} {
		if got := s.redact("bad " + quoted + "!"); got != "bad [key]!" {
			t.Errorf("%s gives %s", quoted, got)
		}
	}
	s.key.key = "next/key"
	if got := s.redact("bad next%2Fkey!"); got != "bad [key]!" {
		t.Errorf("a renewed key gives %s", got)
	}
}
