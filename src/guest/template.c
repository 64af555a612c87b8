/*
 * libtemplate.so turns an interpreter into a template: a process that does nothing but fork
 * guests into jails. It never sees a request.
 */

#include "guest/template.h"

#include "base/fdpass.h"
#include "base/file.h"
#include "confine/failure.h"
#include "confine/seal.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define JAIL_NAMESPACES                                                                            \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)

#define MAX_HELD 64

/* A descriptor that the interpreter or a preload left open. */
struct held {
    int fd;
    int flags;
    off_t offset;
    char *path; /* NULL unless it is a regular file */
};

static struct held held[MAX_HELD];
static size_t held_count;

static void
note_held_descriptors(void)
{
    AUTO_DIR DIR *folder = folder_open(AT_FDCWD, "/proc/self/fd");
    if (!folder)
        err(1, "cannot list the template's descriptors");

    for (struct dirent *entry; (entry = folder_next(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        char path[PATH_MAX] = "";
        struct stat status;

        if (fd <= INHERITED_FD || fd == dirfd(folder))
            continue;
        if (held_count == MAX_HELD)
            errx(1, "the preloads keep more than %d files open", MAX_HELD);

        bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                       readlinkat(dirfd(folder), entry->d_name, path, sizeof path - 1) > 0;
        held[held_count++] = (struct held){
            .fd = fd,
            .flags = fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0,
            .offset = lseek(fd, 0, SEEK_CUR),
            .path = is_file ? strdup(path) : NULL,
        };
    }
}

/* Guests would share an open file, and its offset. Closing it could surprise its owner. */
static void
replace_held_descriptors(void)
{
    for (const struct held *file = held; file < held + held_count; file++) {
        AUTO_FD int own = file->path ? open(file->path, O_RDONLY | O_CLOEXEC) : -1;

        if (own >= 0)
            lseek(own, file->offset, SEEK_SET);
        else
            own = open("/dev/null", O_RDWR | O_CLOEXEC);
        must(own >= 0 && dup3(own, file->fd, file->flags) >= 0, "replace descriptor %d", file->fd);
    }
}

/* Fork does not copy shared memory, so every guest could write to every other through it. */
static void
refuse_shared_memory(void)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    char line[PATH_MAX + 128];

    if (!maps)
        err(1, "cannot list the template's memory");
    while (fgets(line, sizeof line, maps)) {
        if (strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " sh ") && strstr(line, " mw "))
            errx(1, "a preload maps writable shared memory, which all runs would share");
    }
    fclose(maps);
}

static void
reap(pid_t child)
{
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

/*
 * True in the new guest. It takes three processes: one to join the namespaces, since a pid
 * namespace applies only to children; one inside, whose exit hands the guest to the jail's init;
 * and the guest. The first two borrow the template's memory while it sleeps, so that the page
 * tables are copied once.
 */
// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
static bool
fork_into(int init)
{
    pid_t outside = vfork();
    if (outside != 0) {
        reap(outside);
        return false;
    }

    must(setns(init, JAIL_NAMESPACES) == 0, "join the jail");
    pid_t inside = vfork();
    must(inside >= 0, "fork in the jail");
    if (inside != 0) {
        reap(inside);
        _exit(0);
    }

    must(setsid() >= 0, "start a session");
    pid_t guest = fork();
    must(guest >= 0, "fork the guest");
    if (guest != 0)
        _exit(0);
    return true;
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

int
miniapp_template_serve(void)
{
    refuse_shared_memory();
    note_held_descriptors();

    for (;;) {
        struct seal seal;
        int fds[GUEST_FD_MAX];
        size_t fd_count = COUNT_OF(fds);
        ssize_t size = fdpass_receive(INHERITED_FD, &seal, sizeof seal, fds, &fd_count);

        if (size != sizeof seal || fd_count < GUEST_FD_CGROUPS)
            _exit(size == 0 ? 0 : 1);

        fail_to(fds[GUEST_FD_REPORT]);
        if (fork_into(fds[GUEST_FD_INIT])) {
            replace_held_descriptors();
            seal_guest(&seal, fds, fd_count);
            return seal.setup.warm_up;
        }

        for (size_t i = 0; i < fd_count; i++)
            close(fds[i]);
    }
}
