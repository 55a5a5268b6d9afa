package layout

import "syscall"

// A linkCount is a folder's, which on most file systems is two more than its subfolders.
type linkCount struct{ device, links uint64 }

func linksOf(dir string) linkCount {
	var st syscall.Stat_t
	if syscall.Lstat(dir, &st) != nil {
		return linkCount{}
	}
	return linkCount{uint64(st.Dev), uint64(st.Nlink)} //nolint:unconvert // The types differ between architectures.
}

// isLeaf spares listing a folder that has only files. The parent shows that the file system keeps the count.
func (c linkCount) isLeaf(parent linkCount) bool {
	return c.links == 2 && parent.links > 2 && c.device == parent.device
}
