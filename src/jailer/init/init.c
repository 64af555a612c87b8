/*
 * Pid 1 of a jail. It builds the jail, has the guest put in, and then reaps, provisions and starts
 * tools for the helper. It runs no guest code and reads nothing that a guest wrote.
 */

#include "jailer/init/init.h"

#include "base/file.h"
#include "base/pidfd.h"
#include "confine/capability.h"
#include "confine/failure.h"
#include "confine/mount.h"
#include "confine/network.h"
#include "confine/userns.h"
#include "jailer/tools/tools.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const struct frame_rule control_rules[] = {
    {FRAME_PROVISION, FRAME_MAX_TOOL, FRAME_MAX_FDS},
    {FRAME_SERVE_TOOL, 0, 1},
    {FRAME_SIGNAL, 0, 0},
    {FRAME_PAUSE, 0, 0},
    {0},
};

static struct supervisor init;
static struct jail_files jail_files;
static struct seal seal;

static void
make_writable(const char *path)
{
    must(mount_bind(path, path, MOUNT_WRITABLE), "mount /%s", path);
}

/* One tmpfs holds all that a jail can write, so that one size bounds it. */
static void
make_root(const struct jail_config *config)
{
    static const char *const folders[] = {
        "/tmp",  JAIL_OUTPUTS, "/home",        JAIL_HOME,   "/dev",        "/dev/shm",
        "/proc", "/run",       "/run/miniapp", JAIL_INPUTS, INPUTS_SOURCE, INPUTS_STAGE,
    };

    must(mount_begin_root(config->disk), "mount a root");
    jail_files.files = mount_clone(AT_FDCWD, ".", MOUNT_WRITABLE);
    must(jail_files.files >= 0, "keep a writable root");

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        must(mkdir(folders[i] + 1, 0755) == 0, "make %s", folders[i]);
    must(chmod("tmp", 01777) == 0 && file_create(AT_FDCWD, &JAIL_STDIN[1], ""), "make files");

    /* Before the shared folders: /dev goes over dev/shm, and a runtime may lie beneath /tmp. */
    make_writable("tmp");
    make_writable(&JAIL_HOME[1]);
    must(mount_bind(&INPUTS_SOURCE[1], &JAIL_INPUTS[1], MOUNT_READ_ONLY), "mount " JAIL_INPUTS);
    AUTO_FD int shm = mount_clone(AT_FDCWD, "dev/shm", MOUNT_WRITABLE);

    root_share();
    must(shm >= 0 && mount_attach(shm, AT_FDCWD, "dev/shm"), "mount /dev/shm");
    must(mount_proc("proc", false), "mount /proc");
    must(mount_enter_root(), "change the root");
}

static int
listen_for_tool_calls(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = JAIL_TOOLS};
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    must(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
             listen(listener, SOMAXCONN) == 0,
         "listen on " JAIL_TOOLS);
    return listener;
}

static pid_t
start_guest(const struct runtime *runtime, const struct frame *build, int self)
{
    size_t cgroup_count = build->fd_count - BUILD_FD_CGROUPS;
    int fds[GUEST_FD_MAX] = {
        [GUEST_FD_STDIN] = jail_files.input,
        [GUEST_FD_STDOUT] = build->fds[BUILD_FD_STDOUT],
        [GUEST_FD_STDERR] = build->fds[BUILD_FD_STDERR],
        [GUEST_FD_CHANNEL] = build->fds[BUILD_FD_CHANNEL],
        [GUEST_FD_INIT] = self,
    };

    memcpy(fds + GUEST_FD_CGROUPS, build->fds + BUILD_FD_CGROUPS, cgroup_count * sizeof(int));
    return guest_start(runtime, &seal, fds, GUEST_FD_CGROUPS + cgroup_count, &init.control);
}

/* What the runners do for their own children. */
static void
adopt_sandbox(void)
{
    static const char *const paths[][2] = JAIL_SANDBOX_PATHS;

    if (access(JAIL_SANDBOX, F_OK) < 0)
        return;

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_BUFFER struct buffer value = {0};
        const char *rest = getenv(paths[i][0]);

        buffer_printf(&value, "%s%s%s", paths[i][1], rest ? ":" : "", rest ? rest : "");
        must(setenv(paths[i][0], buffer_string(&value), 1) == 0, "set %s", paths[i][0]);
    }
}

static void
adopt_environment(struct span text)
{
    json_t *environment = json_loadb(text.data, text.size, 0, NULL);
    const char *name;
    const json_t *value;

    json_object_foreach (environment, name, value)
        must(setenv(name, json_string_value(value), 1) == 0, "set %s", name);
}

static _Noreturn void
serve_tool_call(int socket)
{
    static const struct frame_rule rules[] = {
        {FRAME_TOOL_ENVIRONMENT, FRAME_MAX_ENVELOPE, 0},
        {FRAME_TOOL_CALL, FRAME_MAX_TOOL_CALL, 0},
        {0},
    };
    struct channel channel;
    struct frame environment = {0};
    struct frame call = {0};
    struct buffer answer = {0};

    fail_to(socket);
    must(fd_close_others(&socket, 1), "close init's descriptors");
    must(setsid() >= 0, "start a session");
    supervise_leave();
    seal_process(&seal);

    channel_init(&channel, socket, rules);
    must(channel_await(&channel, &environment) && channel_await(&channel, &call), "read the call");
    adopt_environment(buffer_span(&environment.payload));
    adopt_sandbox();

    jail_tools_watch(socket);

    struct span name = span_of(buffer_string(&call.payload));
    bool ok = jail_tool_run(name, span_after(buffer_span(&call.payload), name.size + 1), &answer);

    must(!answer.failed, "hold the answer");
    channel_send(&channel, ok ? FRAME_TOOL_JSON : FRAME_TOOL_ERROR, 0, buffer_span(&answer));
    _exit(0);
}

static void
signal_guest(int number)
{
    pid_t group = init.watched > 0 ? getpgid(init.watched) : -1;

    /* An interrupt goes to the whole group, as a terminal's does. */
    if (init.watched > 0)
        kill(number == SIGINT && group > 1 ? -group : init.watched, number);
}

static void
on_frame(struct frame *frame)
{
    static bool is_paused;

    switch (frame->type) {
    case FRAME_PROVISION:
        provision(&jail_files, frame, &init.control);
        if (is_paused)
            kill(-1, SIGCONT);
        is_paused = false;
        break;

    case FRAME_PAUSE:
        kill(-1, SIGSTOP);
        is_paused = true;
        break;

    case FRAME_SERVE_TOOL:
        /* If there is no child, the helper sees the socket close. */
        if (frame->fd_count == 1 && fork() == 0)
            serve_tool_call(frame->fds[0]);
        break;

    default:
        signal_guest((int)frame->id);
    }
}

void
init_run(const struct runtime *runtime, struct frame *build)
{
    int built[BUILT_FD_COUNT];
    int control = build->fds[BUILD_FD_CONTROL];

    fail_to(control);
    channel_init(&init.control, control, control_rules);
    init.on_frame = on_frame;
    memcpy(&seal.setup, build->payload.data, sizeof seal.setup);
    seal.filter = runtime->seals[seal.setup.config.may_exec];

    /* The cgroup namespace comes second, so that its root is the jail's own cgroup. */
    seal_join_cgroups(build->fds + BUILD_FD_CGROUPS, build->fd_count - BUILD_FD_CGROUPS);
    must(unshare(CLONE_NEWCGROUP) == 0, "make a cgroup namespace");
    must(userns_map(JAIL_ID, JAIL_ID), "map the jail's user");
    must(network_start_loopback(), "start the loopback interface");

    make_root(&seal.setup.config);
    built[BUILT_FD_TOOLS] = listen_for_tool_calls();
    must(mount_freeze("/"), "make the root read-only");

    built[BUILT_FD_INIT] = pidfd_open(getpid(), 0);
    built[BUILT_FD_PROC] = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    built[BUILT_FD_TMP] = file_open_beneath(jail_files.files, "tmp", O_PATH | O_DIRECTORY);
    jail_files.input = open(JAIL_STDIN, O_RDONLY | O_CLOEXEC);
    must(built[BUILT_FD_INIT] >= 0 && built[BUILT_FD_PROC] >= 0 && built[BUILT_FD_TMP] >= 0 &&
             jail_files.input >= 0,
         "open the jail's handles");

    init.watched = start_guest(runtime, build, built[BUILT_FD_INIT]);

    /* Only now, since joining a process's namespaces takes the right to inspect it. */
    must(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0, "hide from the guest");
    if (!seal.setup.config.has_mounts)
        must(capability_drop_all(), "drop capabilities");

    /* This closes what came from the jailer too: the template's socket, and other jails' ends. */
    const int kept[] = {control,  jail_files.files, jail_files.input, built[0],
                        built[1], built[2],         built[3]};
    must(fd_close_others(kept, COUNT_OF(kept)), "close descriptors");

    if (seal.setup.config.has_network) {
        built[BUILT_FD_EGRESS] = network_listen(JAIL_PROXY_PORT);
        must(built[BUILT_FD_EGRESS] >= 0, "listen for the egress proxy");
    }

    channel_queue_fds(&init.control, FRAME_BUILT, 0, NO_BYTES, built,
                      built_fd_count(&seal.setup.config));
    must(channel_flush(&init.control) == CHANNEL_OK, "reach the helper");
    supervise(&init);
}
