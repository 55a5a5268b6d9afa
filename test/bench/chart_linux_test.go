package main

import (
	"encoding/xml"
	"slices"
	"testing"
)

func TestVerdict(t *testing.T) {
	for want, got := range map[string]string{
		"at most 1.5: met":        goal{atMost: 1.5}.verdict(-1, 1.5),
		"at most 1.5: **missed**": goal{atMost: 1.5}.verdict(1, 1.501),
		"at least 25: met":        goal{atLeast: 25}.verdict(25, 90),
		"at least 25: **missed**": goal{atLeast: 25}.verdict(30, 24.9),
		"":                        goal{}.verdict(7),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChartShowsALossPastItsGoal(t *testing.T) {
	var svg struct {
		Texts []string `xml:"text"`
		Rects []struct {
			Class string  `xml:"class,attr"`
			X     float64 `xml:"x,attr"`
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	}
	drawn := chart([]panel{{"a < b", []bar{{contender{name: remit, goal: goal{atMost: 1.5}}, 2.3}, {contender{name: bubblewrap}, 0.9}}}})
	if err := xml.Unmarshal([]byte(drawn), &svg); err != nil {
		t.Fatal(err)
	}
	ends := map[string]float64{}
	for _, r := range svg.Rects {
		ends[r.Class] = r.X + r.Width
	}
	inOrder := 0 < ends["peer"] && ends["peer"] < ends["goal"] && ends["goal"] < ends["missed"]
	if !inOrder || !slices.Contains(svg.Texts, "a < b") || !slices.Contains(svg.Texts, "2.30×, goal 1.5× missed") {
		t.Errorf("the chart is\n%s", drawn)
	}
}
