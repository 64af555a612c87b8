#include "protocol/language.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char start_r[] =
    ".Call(source('" GUEST_FILES "/r/main.R',new.env(parent=.BaseNamespaceEnv))$value)";

const struct language languages[] = {
    {
        .name = "python",
        .title = "Python",
        .aliases = LIST("py", "python3"),
        .main_file = "main.py",
        .program = "python3",
        .arguments = LIST(GUEST_FILES "/python/main.py"),
        .environment = LIST("OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "MPLBACKEND=agg"),
        .commands = LIST("python", "python3"),
        .companions = LIST("pip", "pip3"),
        .installer = "from _miniapp import install\ninstall.main(params)",
        .forks = true,
    },
    {
        .name = "javascript",
        .title = "JavaScript",
        .aliases = LIST("js", "node", "nodejs"),
        .main_file = "main.js",
        .program = "node",
        .arguments = LIST(GUEST_FILES "/javascript/main.js"),
        /* An interrupt unwinds a callback in a way that these checks take for corruption. */
        .environment = LIST("NODE_OPTIONS=--no-force-async-hooks-checks"),
        .preparation = GUEST_FILES "/javascript/prepare.js",
        .installer = "require('" GUEST_FILES "/javascript/install.js').main(params)",
        .commands = LIST("node", "nodejs"),
        .companions = LIST("npm", "npx"),
    },
    {
        .name = "r",
        .title = "R",
        .aliases = LIST("r"),
        .main_file = "main.R",
        .program = "R",
        /* R and Rscript both take these. source() returns first, so no frame lies under a job. */
        .arguments = LIST("--no-echo", "--no-restore", "--no-save", "-e", start_r, "--args"),
        .environment = LIST("OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"),
        .commands = LIST(NULL),
        .companions = LIST("R", "Rscript"),
        .forks = true,
    },
    {
        .name = "bash",
        .title = "Bash",
        .aliases = LIST("sh", "shell"),
        .main_file = "main.sh",
        .program = "bash",
        .arguments = LIST("-c", "exec " GUEST_FILES "/bash/runner \"$BASH\" \"$BASH_VERSION\""),
        .environment = LIST(NULL),
        .commands = LIST("bash"),
        .companions = LIST(NULL),
        .is_shell = true,
    },
    {0},
};

#define BUILT_IN (COUNT_OF(languages) - 1)

static struct language defined[MAX_LANGUAGES - BUILT_IN];

const struct language *
language_define(const char *name)
{
    static const char *const none[] = {NULL};

    for (struct language *language = defined; language < defined + COUNT_OF(defined); language++) {
        if (!language->name) {
            const char *copy = strdup(name);

            *language = (struct language){copy,
                                          copy,
                                          none,
                                          .environment = none,
                                          .commands = none,
                                          .companions = none,
                                          .is_defined = true};
            return copy ? language : NULL;
        }
        if (strcmp(language->name, name) == 0)
            return language;
    }
    return NULL;
}

const struct language *
language_at(size_t number)
{
    if (number < BUILT_IN)
        return &languages[number];
    return number < MAX_LANGUAGES && defined[number - BUILT_IN].name ? &defined[number - BUILT_IN]
                                                                     : NULL;
}

size_t
language_number(const struct language *language)
{
    return language->is_defined ? BUILT_IN + (size_t)(language - defined)
                                : (size_t)(language - languages);
}

static bool
is_word(struct span name, const char *word)
{
    return name.size == strlen(word) && strncasecmp(name.data, word, name.size) == 0;
}

const struct language *
language_find(struct span name)
{
    for (const struct language *language = languages; language->name; language++) {
        if (is_word(name, language->name))
            return language;

        for (const char *const *alias = language->aliases; *alias; alias++) {
            if (is_word(name, *alias))
                return language;
        }
    }
    return NULL;
}

bool
language_find_program(const struct language *language, char *path, size_t size)
{
    static const char *const folders[] = {"/usr/bin", "/usr/local/bin"};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int length = snprintf(path, size, "%s/%s", folders[i], language->program);

        if (length > 0 && (size_t)length < size && access(path, X_OK) == 0)
            return true;
    }
    return false;
}
