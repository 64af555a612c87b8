#include "confine/seal.h"

#include "base/file.h"
#include "confine/capability.h"
#include "confine/failure.h"
#include "confine/landlock.h"
#include "confine/rlimit.h"
#include "protocol/frame.h"

#include <unistd.h>

void
seal_join_cgroups(const int *members, size_t count)
{
    /* A process that moves itself, as "0", spares cgroup v1 a wait of many milliseconds. */
    for (size_t i = 0; i < count; i++)
        must(fd_write_all(members[i], span_of("0")), "join the jail's cgroup");
}

void
seal_process(const struct seal *seal)
{
    /* Code that has removed the folder can still call tools. */
    must(chdir(JAIL_OUTPUTS) == 0 || chdir("/tmp") == 0 || chdir("/") == 0, "enter a folder");
    must(rlimit_apply(&seal->setup.config), "set resource limits");
    must(capability_drop_all(), "drop capabilities");
    must(landlock_confine_to_root(), "apply Landlock");
    must(seccomp_load_seal(&seal->filter), "load the seccomp seal");
}

void
seal_guest(const struct seal *seal, const int *fds, size_t fd_count)
{
    struct frame_header ready = {.type = FRAME_READY, .id = (uint32_t)getpid()};

    seal_join_cgroups(fds + GUEST_FD_CGROUPS, fd_count - GUEST_FD_CGROUPS);
    for (int fd = GUEST_FD_STDIN; fd <= GUEST_FD_CHANNEL; fd++)
        must(fds[fd] > GUEST_FD_CHANNEL && dup2(fds[fd], fd) == fd, "set up descriptor %d", fd);

    seal_process(seal);

    must(fd_write_all(fds[GUEST_FD_REPORT], (struct span){(char *)&ready, sizeof ready}),
         "report to init");
    fail_to(-1);
    for (size_t i = 0; i < fd_count; i++)
        close(fds[i]);
}
