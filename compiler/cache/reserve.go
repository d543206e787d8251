package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// opened lists the folders that this process has been asked to use.
var opened struct {
	sync.Mutex
	paths []string
}

// Reserve keeps guests out of the folder at an absolute path, for the life of the process.
func Reserve(path string) {
	opened.Lock()
	defer opened.Unlock()
	if !slices.Contains(opened.paths, path) {
		opened.paths = append(opened.paths, path)
	}
}

func reservedPaths() []string {
	opened.Lock()
	defer opened.Unlock()
	paths := slices.Clone(opened.paths)
	if path, err := DefaultPath(); err == nil && !slices.Contains(paths, path) {
		paths = append(paths, path)
	}
	return paths
}

// Reserved reports whether a guest must not create, change, link or remove what
// has the given name in a folder. That holds for
//
//   - the name of a cache's file, in any folder, which is what keeps a guest from
//     forging code even for a cache that this process knows nothing of;
//   - all that is in the user's cache folder, or in one that this process opened or reserved;
//   - those folders, and each folder and link on the way to them.
//
// With a nil folder only the first counts, and that is what a guest must not read.
func Reserved(folder fs.FileInfo, name string) bool {
	if isOurs(name) {
		return true
	}
	return folder != nil && slices.ContainsFunc(reservedPaths(), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && (os.SameFile(info, folder) || leadsThrough(path, folder, name))
	})
}

// leadsThrough reports whether resolving an absolute path looks up name in folder.
func leadsThrough(path string, folder fs.FileInfo, name string) bool {
	const separator, maxLinks = string(filepath.Separator), 40
	at, rest := separator, strings.Split(path, separator)
	for links := 0; len(rest) > 0 && links <= maxLinks; {
		step := rest[0]
		if rest = rest[1:]; step == "" || step == "." {
			continue
		}
		if strings.EqualFold(step, name) {
			if info, err := os.Stat(at); err == nil && os.SameFile(info, folder) {
				return true
			}
		}
		next := filepath.Join(at, step)
		if target, err := os.Readlink(next); err == nil {
			links, rest, next = links+1, append(strings.Split(target, separator), rest...), at
			if filepath.IsAbs(target) {
				next = separator
			}
		}
		at = next
	}
	return false
}
