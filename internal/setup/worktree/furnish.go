package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/st2/st2/internal/sys/environ"
	"github.com/st2/st2/internal/sys/proc"
)

// includeFile lists, as .gitignore does, the ignored files that a new worktree gets.
const includeFile = ".worktreeinclude"

// namesProgram matches the settings whose program a checkout runs: as a filter, or
// when Git LFS or a partial clone fetches.
const namesProgram = `^(filter\..*\.(clean|smudge|process)|core\.(sshcommand|askpass|gitproxy)|credential\.(.*\.)?helper|` +
	`remote\..*\.(uploadpack|vcs)|lfs\.(extension|customtransfer)\..*)$`

// checkOut writes the files. The user's own filters run, unless an agent could have chosen what they do.
func (a *Addition) checkOut(ctx context.Context) error {
	g := inCheckout(a.gitDir, a.Dir)
	settings, err := g.settings(ctx)
	if err != nil {
		return err
	}
	program, doubt := regexp.MustCompile(namesProgram), ""
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.shared && program.MatchString(s.key) }); i >= 0 {
		doubt = "an agent could have set the repository's " + settings[i].key
	} else if g.env = []string{"GIT_ALLOW_PROTOCOL=file:git:http:https:ssh"}; !a.newBranch {
		doubt = "an agent could have written the branch"
	}
	if doubt != "" {
		g.env = append(g.env, withoutFilters(settings)...)
	}
	if _, err = g.run(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules"); err != nil && doubt != "" {
		return fmt.Errorf("%w\nGit may have lacked a filter or a fetch, which were off since %s", err, doubt)
	} else if err != nil {
		return err
	}
	filtered, err := g.list(ctx, "ls-files", "-z", "--", ":(exclude,attr:!filter)")
	if len(filtered) == 0 {
		return err
	} else if doubt != "" {
		a.note("ran no Git filter on %s, since %s; --setup can run what is needed", some(filtered), doubt)
		return nil
	}
	// Git compares a file that is as new as the index by its content, which a sealed view cannot
	// filter. An index of a later second spares it that. File times lag the clock by a tick.
	const tick = 20 * time.Millisecond
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second + tick)))
	_, err = g.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh", "--force-write-index")
	return err
}

// withoutFilters uses variables, since -c would split a name that holds "=".
func withoutFilters(settings []setting) (env []string) {
	for _, s := range settings {
		if strings.HasPrefix(s.key, "filter.") { // Empty is no program, and false.
			n := strconv.Itoa(len(env) / 2)
			env = append(env, "GIT_CONFIG_KEY_"+n+"="+s.key, "GIT_CONFIG_VALUE_"+n+"=")
		}
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(len(env)/2))
}

// furnish adds what a checkout lacks, and notes in r how it left things.
func (a *Addition) furnish(ctx context.Context, s Source, o Order, r *record) error {
	if err := a.include(ctx, s); err != nil {
		return fmt.Errorf("cannot copy what %s lists: %w", includeFile, err)
	}
	if o.Setup != "" {
		if err := runSetup(ctx, a.Dir, o); err != nil {
			return fmt.Errorf("its setup command failed: %w", err)
		}
	}
	view, err := a.seal(ctx, inRepository(a.gitDir).commit(ctx, "HEAD"))
	if err != nil {
		return err
	}
	defer view.close()
	empty := slices.DeleteFunc(slices.Clone(view.submodules), func(path string) bool { return exists(filepath.Join(a.Dir, path, ".git")) })
	if len(empty) > 0 {
		a.note("its submodules are empty (%s): run `git submodule update --init --recursive` there, or give that as --setup", some(empty))
	}
	r.Unversioned, err = a.unversioned(ctx, view)
	return err
}

// include copies the listed files, if Git ignores them in the worktree: any other would get committed.
func (a *Addition) include(ctx context.Context, s Source) error {
	if s.Dir == "" && s.base != "" { // A bare repository's ignored files are in its branch's checkout.
		s.Dir, _ = inRepository(s.gitDir).line(ctx, "for-each-ref", "--format=%(worktreepath)", s.base)
		s.gitDir = gitDirOf(s.Dir)
	}
	if s.Dir == "" || !exists(filepath.Join(s.Dir, includeFile)) {
		return nil
	}
	listed, err := inCheckout(s.gitDir, s.Dir).list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from", includeFile)
	if listed = slices.DeleteFunc(listed, func(path string) bool { return strings.HasSuffix(path, "/") }); err != nil || len(listed) == 0 {
		return err
	}
	for i := range listed {
		listed[i] = "./" + listed[i] // Git gives a leading colon a meaning.
	}
	ignored, _ := inCheckout(a.gitDir, a.Dir).fed(listed).list(ctx, "check-ignore", "-z", "--stdin") // It fails if there is none.
	if len(ignored) < len(listed) {
		slices.Sort(ignored)
		left := slices.DeleteFunc(listed, func(path string) bool { _, found := slices.BinarySearch(ignored, path); return found })
		a.note("did not copy %s: %s lists it, but the branch does not ignore it", some(left), includeFile)
	}
	to, err := os.OpenRoot(a.Dir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, path := range ignored {
		if err := copyFile(filepath.Join(s.Dir, path), to, path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func copyFile(from string, to *os.Root, path string) error {
	info, err := os.Lstat(from)
	if err = cmp.Or(err, to.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		return cmp.Or(err, to.Symlink(target, path))
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := to.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return cmp.Or(err, copied.Close())
}

func runSetup(ctx context.Context, dir string, o Order) error {
	const grace = 2 * time.Second
	exited := make(chan proc.Exit, 1)
	id, err := proc.Spawn(proc.Command{
		Argv: []string{"sh", "-c", o.Setup}, Env: environ.ForGit(), Dir: dir, Stdout: o.Output, Stderr: o.Output,
	}, func(exit proc.Exit) { exited <- exit })
	if err != nil {
		return err
	}
	select {
	case exit := <-exited:
		return exit.Err()
	case <-ctx.Done():
		return errors.Join(context.Cause(ctx), id.EndGroup(syscall.SIGTERM, grace))
	}
}

// some names the first few.
func some(paths []string) string {
	const most = 3
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
