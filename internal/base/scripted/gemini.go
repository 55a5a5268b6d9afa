package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// This file holds as much of Google's generateContent API as Gemini CLI needs.

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text   string        `json:"text,omitempty"`
	Call   *geminiCall   `json:"functionCall,omitempty"`
	Result *geminiResult `json:"functionResponse,omitempty"`
}

type geminiCall struct {
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type geminiResult struct {
	Response struct{ Output, Error string }
}

func parseGeminiRequest(header http.Header, body []byte) (Request, error) {
	var wire struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	r := Request{Header: header.Clone(), Body: body}
	for _, part := range wire.SystemInstruction.Parts {
		r.System += part.Text
	}
	for _, group := range wire.Tools {
		for _, t := range group.FunctionDeclarations {
			r.Tools = append(r.Tools, t.Name)
		}
	}
	for _, c := range wire.Contents {
		if c.Role == "model" {
			r.Turn++
		}
		for _, part := range c.Parts {
			if r.Turn == 0 {
				r.opening += part.Text + "\n"
			}
			if part.Result != nil {
				said := part.Result.Response
				r.ToolResults = append(r.ToolResults, ToolResult{cmp.Or(said.Error, said.Output), said.Error != ""})
			}
		}
	}
	return r, nil
}

type geminiCandidate struct {
	Content      geminiContent `json:"content"`
	FinishReason string        `json:"finishReason"`
}

type geminiResponse struct {
	Candidates []geminiCandidate `json:"candidates"`
	Usage      struct {
		Input  int `json:"promptTokenCount"`
		Output int `json:"candidatesTokenCount"`
	} `json:"usageMetadata"`
}

func newGeminiResponse(msg message) geminiResponse {
	answer := geminiContent{Role: "model"}
	for _, b := range msg.Content {
		if b.Type == "text" {
			answer.Parts = append(answer.Parts, geminiPart{Text: *b.Text})
		} else {
			answer.Parts = append(answer.Parts, geminiPart{Call: &geminiCall{b.Name, b.Input}})
		}
	}
	whole := geminiResponse{Candidates: []geminiCandidate{{answer, "STOP"}}}
	whole.Usage.Input, whole.Usage.Output = msg.Usage.InputTokens, msg.Usage.OutputTokens
	return whole
}

func replyGemini(w http.ResponseWriter, _ Request, msg message) {
	reply(w, http.StatusOK, newGeminiResponse(msg))
}

func streamGemini(w http.ResponseWriter, _ Request, msg message) {
	w.Header().Set("Content-Type", "text/event-stream")
	data, _ := json.Marshal(newGeminiResponse(msg)) // newMessage checked the only raw field.
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
}
