//go:build !linux

package layout

type linkCount struct{}

func linksOf(string) linkCount          { return linkCount{} }
func (linkCount) isLeaf(linkCount) bool { return false }
