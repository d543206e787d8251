//go:build unix

package debuginfo

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func symlink(t *testing.T, target, link string) string {
	t.Helper()
	if err := syscall.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	return link
}

func TestLinks(t *testing.T) {
	dir, source, secret := sandbox(t)
	checkHidden(t, symlink(t, secret, dir+"/absolute.c"), "absolute.c", dir)
	checkHidden(t, symlink(t, "../secret.c", dir+"/relative.c"), "relative.c", dir)
	checkHidden(t, symlink(t, "..", dir+"/up")+"/secret.c", "secret.c", dir)
	checkHidden(t, symlink(t, "loop.c", dir+"/loop.c"), "loop.c", dir)

	inside := symlink(t, "src/a.c", dir+"/inside.c")
	checkAllowed(t, inside, inside, dir)
	checkAllowed(t, source, source, symlink(t, dir, filepath.Join(t.TempDir(), "alias")))
}

func TestSpecialFiles(t *testing.T) {
	dir := t.TempDir()
	fifo := dir + "/fifo"
	must(exec.Command("mkfifo", fifo).Output())(t)
	checkHidden(t, fifo, "fifo", dir)
	checkHidden(t, write(t, dir+"/line\nbreak.c", marker), "line_break.c", dir)
	if mappedGuest(t, "fifo", dir).Table(0).HasLines() {
		t.Error("a FIFO served as a source map")
	}
}
