/* Starts a runtime's interpreter on its runner. */

#include "jailer/runtime/runtime.h"

#include "base/file.h"
#include "confine/failure.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void
program_set_environment(const struct runtime *runtime)
{
    static const char *const common[] = {
        "HOME=" JAIL_HOME, "USER=" JAIL_USER, "LANG=C.UTF-8", "TZ=UTC", "TMPDIR=/tmp", NULL,
    };
    const char *const *lists[] = {common, runtime->language->environment};
    int folder_length = (int)(strrchr(runtime->program, '/') - runtime->program);
    bool usual = strncmp(runtime->program, "/usr/bin/", strlen("/usr/bin/")) == 0;
    char *path;

    /* So that a venv's jail finds the venv's programs. */
    must(asprintf(&path, "PATH=" COMMANDS ":%.*s%s/usr/bin:/bin:/usr/local/bin:" GUEST_FILES "/bin",
                  usual ? 0 : folder_length, runtime->program, usual ? "" : ":") > 0 &&
             putenv(path) == 0,
         "set PATH");

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const char *const *setting = lists[i]; *setting; setting++)
            must(putenv((char *)*setting) == 0, "set %s", *setting);
    }
}

static char **
make_arguments(const struct runtime *runtime)
{
    size_t count = 0;
    size_t index;
    const json_t *preload;

    while (runtime->language->arguments[count])
        count++;

    const char **arguments = calloc(count + json_array_size(runtime->preload) + 2, sizeof(char *));
    must(arguments, "allocate");

    arguments[0] = runtime->program;
    memcpy(arguments + 1, runtime->language->arguments, count * sizeof(char *));
    json_array_foreach (runtime->preload, index, preload)
        arguments[1 + count + index] = json_string_value(preload);
    return (char **)arguments;
}

void
program_exec(const struct runtime *runtime, uint64_t pass)
{
    syscall(SYS_execve, runtime->program, make_arguments(runtime), environ, pass);
    fail("run %s (a runtime that needs files outside its prefix takes mount=DIR)",
         runtime->program);
}

void
program_add_environment(json_t *variables)
{
    const char *name;
    const json_t *value;

    json_object_foreach (variables, name, value)
        must(setenv(name, json_string_value(value), 1) == 0, "set %s", name);
}

/* execvp(3) cannot give the pass. */
void
program_exec_command(const json_t *command, uint64_t pass)
{
    const char **arguments = calloc(json_array_size(command) + 1, sizeof(char *));
    char *folders = strdup(getenv("PATH") ?: "");
    char path[PATH_MAX];
    size_t index;
    const json_t *word;

    must(arguments && folders, "allocate");
    json_array_foreach (command, index, word)
        arguments[index] = json_string_value(word);
    must(arguments[0], "understand the helper");

    errno = ENOENT;
    if (strchr(arguments[0], '/')) {
        syscall(SYS_execve, arguments[0], arguments, environ, pass);
    } else {
        for (char *rest = folders; rest && (errno == ENOENT || errno == ENOTDIR);) {
            snprintf(path, sizeof path, "%s/%s", strsep(&rest, ":"), arguments[0]);

            /* Those are scripts, which would need a second execve. */
            if (!path_within(path, COMMANDS))
                syscall(SYS_execve, path, arguments, environ, pass);
        }
    }
    free(folders);
    free(arguments);
}
