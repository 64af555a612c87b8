#include "protocol/language.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct language languages[] = {
#include "guest/python/language.def"
#include "guest/bash/language.def"
#include "guest/javascript/language.def"
#include "guest/r/language.def"
    {0},
};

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
