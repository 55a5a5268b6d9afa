package definition

import (
	"strings"

	"github.com/remit/remit/internal/base/yamlfile"
)

func checkVersion(n yamlfile.Node) error {
	version, err := n.Int()
	if err == nil && version != 1 {
		return n.Errorf("found %d, but this remit reads version 1; upgrade remit", version)
	}
	return err
}

func positive[T int | float64](n yamlfile.Node, read func() (T, error)) (T, error) {
	value, err := read()
	if err == nil && value <= 0 {
		return 0, n.Errorf("found %v; write a number above zero, or leave it out", value)
	}
	return value, err
}

func readScript(n yamlfile.Node) (string, error) {
	script, err := n.Text()
	if err == nil && strings.TrimSpace(script) == "" {
		return "", n.Errorf("the script is empty; fill it in or remove it")
	}
	return script, err
}

func readList[T any](n yamlfile.Node, read func(yamlfile.Node) (T, error)) ([]T, error) {
	items, err := n.List()
	if err != nil {
		return nil, err
	}
	return readEach(items, read)
}

func readEach[T any](items []yamlfile.Node, read func(yamlfile.Node) (T, error)) ([]T, error) {
	var values []T
	for _, item := range items {
		value, err := read(item)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
