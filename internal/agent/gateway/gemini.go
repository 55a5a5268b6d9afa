package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"sync"
)

// geminiEndpoint matches a method of a model, or of Code Assist, which names the model in the body.
var geminiEndpoint = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:/v1|/v1beta|/v1alpha)?/models/([\w.-]+)|/v1internal):(\w+)$`)
})

// geminiParser returns the parser for an endpoint of Google's, or nil.
func geminiParser(endpoint string) parser {
	match := geminiEndpoint().FindStringSubmatch(endpoint)
	if match == nil {
		return nil
	}
	model, method := match[1], match[2]
	switch method {
	case "generateContent", "streamGenerateContent":
	case "countTokens", "loadCodeAssist", "retrieveUserQuota", "listExperiments", "fetchAdminControls":
	default:
		return nil
	}
	return func(body []byte) (*request, error) {
		return parseTree(body, func(r *request, t tree) error { return r.prepareGemini(t, model, method) })
	}
}

func (r *request) prepareGemini(t tree, model, method string) error {
	walk(map[string]any(t), "", r.noteGeminiPart)
	r.stream = method == "streamGenerateContent"
	r.free = !r.stream && method != "generateContent"
	r.dialect.provider, r.dialect.read = "gcp.gemini", readGemini
	if r.free {
		return nil
	}
	if model == "" {
		model, t = t.text("model"), t.ensure("request")
	}
	config := t.object("generationConfig")
	if t["generation_config"] != nil || config["max_output_tokens"] != nil {
		return errors.New("the answer's length cannot be limited: spell generationConfig and maxOutputTokens in camel case")
	}
	if !config.isOneOrUnset("candidateCount") || !config.isOneOrUnset("candidate_count") {
		return errSeveralAnswers
	}
	r.model, r.maxTokens = model, config.count("maxOutputTokens")
	r.dialect.limit = func(tokens int) { t.ensure("generationConfig")["maxOutputTokens"] = tokens }
	return nil
}

func (r *request) noteGeminiPart(key string, o tree) {
	switch key {
	case "inlinedata":
		r.noteMedia(o.text("data"))
	case "filedata":
		r.need("WebFetch")
	case "tools":
		for name := range o {
			switch foldKey(name) {
			case "functiondeclarations":
			case "googlesearch":
				r.need("WebSearch")
			case "urlcontext":
				r.need("WebFetch")
			default:
				r.need(name)
			}
		}
	}
}

type wireGemini struct {
	ID         string `json:"responseId"`
	Candidates []struct {
		Content   json.RawMessage
		Finish    string `json:"finishReason"`
		Grounding struct {
			Searches []string `json:"webSearchQueries"`
		} `json:"groundingMetadata"`
	}
	Feedback struct{ BlockReason string } `json:"promptFeedback"`
	Usage    struct {
		Input     uint32 `json:"promptTokenCount"`
		ToolInput uint32 `json:"toolUsePromptTokenCount"`
		Cached    uint32 `json:"cachedContentTokenCount"`
		Output    uint32 `json:"candidatesTokenCount"`
		Thoughts  uint32 `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

func readGemini(m *meter, data []byte) {
	var event struct {
		wireGemini
		Response *wireGemini // Code Assist wraps each part.
		Error    *struct{}
	}
	whole := json.Unmarshal(data, &event) == nil
	part := cmp.Or(event.Response, &event.wireGemini)
	m.id = cmp.Or(part.ID, m.id)
	m.stopped = m.stopped || part.Feedback.BlockReason != ""
	for _, candidate := range part.Candidates {
		m.started = true
		m.outputBytes += len(candidate.Content)
		m.used.searches = max(m.used.searches, len(candidate.Grounding.Searches))
		m.stopped = m.stopped || candidate.Finish != ""
	}
	if u := part.Usage; whole && u.Input > 0 {
		m.setUsage(int(u.Input)+int(u.ToolInput), int(u.Cached), int(u.Output)+int(u.Thoughts))
		m.knowsOutput = m.stopped // The counts of an earlier part are not the last.
	}
	if event.Error != nil {
		m.endWithError("error")
	}
}
