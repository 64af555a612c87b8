
/* Running miniappd: as the daemon, and to prepare and release its cgroup. */

#include "module/helper/helper.h"

#include <poll.h>
#include <spawn.h>


#define NGX_HTTP_MINIAPP_COMMAND_TIMEOUT 10000


/* An earlier configuration counts: its cgroup is still there. */
static ngx_flag_t ngx_http_miniapp_was_used;


/* "output" becomes the program's standard output and error. */

static ngx_err_t
ngx_http_miniapp_spawn(char *const *argv, ngx_fd_t output, ngx_pid_t *pid)
{
    ngx_err_t                  err;
    posix_spawn_file_actions_t actions;

    err = posix_spawn_file_actions_init(&actions);
    if (err) {
        return err;
    }

    err = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

    if (err == 0) {
        err = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    }

    if (err == 0) {
        err = posix_spawn(pid, argv[0], &actions, NULL, argv, environ);
    }

    (void) posix_spawn_file_actions_destroy(&actions);

    return err;
}


/* The program detaches at once, and nginx reaps what is left of it. */

ngx_int_t
ngx_http_miniapp_spawn_helper(ngx_http_miniapp_main_conf_t *mmcf,
                              ngx_log_t                    *log)
{
    char *argv[] = { (char *) mmcf->program.data, "--daemon", "--state",
                     (char *) mmcf->state.name.data, NULL };

    ngx_err_t err;
    ngx_pid_t pid;

    err = ngx_http_miniapp_spawn(argv, ngx_stderr, &pid);

    if (err) {
        ngx_log_error(NGX_LOG_ERR, log, err,
                      "could not start \"%V\"; \"miniapp_helper\" must name a "
                      "miniappd that the workers' user may execute",
                      &mmcf->program);
        return NGX_ERROR;
    }

    return NGX_OK;
}


static void
ngx_http_miniapp_log_lines(ngx_log_t *log, u_char *p, u_char *last)
{
    u_char *end;

    while (p < last) {
        end = ngx_strlchr(p, last, LF);
        end = end ? end : last;

        ngx_log_error(NGX_LOG_NOTICE, log, 0, "%*s", end - p, p);

        p = end + 1;
    }
}


/* Logs a command's output; NGX_AGAIN if it fell silent without ending. */

static ngx_int_t
ngx_http_miniapp_log_output(ngx_log_t *log, ngx_fd_t fd)
{
    size_t        size;
    ssize_t       n;
    struct pollfd input = { fd, POLLIN, 0 };
    u_char        text[NGX_MAX_ERROR_STR];

    size = 0;

    for (;;) {
        n = poll(&input, 1, NGX_HTTP_MINIAPP_COMMAND_TIMEOUT);

        if (n == 0) {
            return NGX_AGAIN;
        }

        if (n > 0) {
            n = read(fd, text + size, sizeof(text) - size);
        }

        if (n == -1 && ngx_errno == NGX_EINTR) {
            continue;
        }

        size += ngx_max(n, 0);

        if (n <= 0 || size == sizeof(text)) {
            ngx_http_miniapp_log_lines(log, text, text + size);
            size = 0;
        }

        if (n <= 0) {
            return NGX_OK;
        }
    }
}


/* Runs a command to its end.  The master may wait: it serves nobody. */

static void
ngx_http_miniapp_command(ngx_log_t *log, char *const *argv)
{
    ngx_fd_t  output[2];
    ngx_err_t err;
    ngx_pid_t pid;

    if (pipe2(output, O_CLOEXEC) == -1) {
        ngx_log_error(NGX_LOG_ERR, log, ngx_errno, "pipe2() failed");
        return;
    }

    err = ngx_http_miniapp_spawn(argv, output[1], &pid);

    (void) close(output[1]);

    if (err) {
        ngx_log_error(NGX_LOG_NOTICE, log, err, "could not run \"%s %s\"",
                      argv[0], argv[1]);

    } else {
        if (ngx_http_miniapp_log_output(log, output[0]) == NGX_AGAIN) {
            ngx_log_error(NGX_LOG_WARN, log, NGX_ETIMEDOUT,
                          "\"%s %s\" did not finish", argv[0], argv[1]);
            (void) kill(pid, SIGKILL);
        }

        while (waitpid(pid, NULL, 0) == -1 && ngx_errno == NGX_EINTR) {
            /* void */
        }
    }

    (void) close(output[0]);
}


/* Never fails: an error here would end the master on a reload. */

ngx_int_t
ngx_http_miniapp_init_module(ngx_cycle_t *cycle)
{
    char  user[2 * NGX_INT32_LEN + 2];
    char *argv[] = { NULL, "--prepare", "--state", NULL, "--user", user, NULL };
    ngx_core_conf_t              *ccf;
    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_miniapp_module);

    if (mmcf == NULL || mmcf->policies == NULL || mmcf->program.len == 0
        || ngx_test_config)
    {
        return NGX_OK;
    }

    ngx_http_miniapp_was_used = 1;

    if (mmcf->cgroup == NGX_HTTP_MINIAPP_CGROUP_OFF) {
        return NGX_OK;
    }

    ccf = (ngx_core_conf_t *) ngx_get_conf(cycle->conf_ctx, ngx_core_module);

    if (geteuid() == 0) {
        ngx_sprintf((u_char *) user, "%uD:%uD%Z", ccf->user, ccf->group);

    } else {
        ngx_sprintf((u_char *) user, "%uD:%uD%Z", geteuid(), getegid());
    }

    argv[0] = (char *) mmcf->program.data;
    argv[3] = (char *) mmcf->state.name.data;

    ngx_http_miniapp_command(cycle->log, argv);

    return NGX_OK;
}


/* Without a master process, exit_process has closed the peers by now. */

void
ngx_http_miniapp_exit_master(ngx_cycle_t *cycle)
{
    char *argv[] = { NULL, "--release", "--state", NULL, NULL };
    ngx_http_miniapp_main_conf_t *mmcf;

    mmcf = ngx_http_cycle_get_module_main_conf(cycle, ngx_http_miniapp_module);

    if (mmcf == NULL || mmcf->program.len == 0 || !ngx_http_miniapp_was_used) {
        return;
    }

    /*
     * In a binary upgrade the other master stays.  If its workers start a
     * helper of their own, that one needs the cgroup.
     */

    if (ngx_new_binary || (ngx_inherited && getppid() == ngx_parent)) {
        return;
    }

    argv[0] = (char *) mmcf->program.data;
    argv[3] = (char *) mmcf->state.name.data;

    ngx_http_miniapp_command(cycle->log, argv);
}
