/* The rules for a sandbox's list of dependencies. Nothing here touches the store. */

#ifndef MINIAPP_STORE_SANDBOXES_DEPENDENCIES_H
#define MINIAPP_STORE_SANDBOXES_DEPENDENCIES_H

#include "base/buffer.h"
#include "protocol/language.h"

#define DEPENDENCIES_MAX        50
#define DEPENDENCY_MAX_SIZE     200
#define DEPENDENCIES_MAX_ISSUES 1000

struct dependencies {
    char lines[DEPENDENCIES_MAX][DEPENDENCY_MAX_SIZE + 1]; /* normalised, distinct and sorted */
    size_t count;

    struct buffer issues;  /* JSON objects {line, value, reason}, with commas between */
    struct buffer summary; /* the first of them, in words */
    size_t issue_count;    /* with those beyond DEPENDENCIES_MAX_ISSUES, which are not listed */

    size_t lines_read;
    bool failed; /* for lack of memory */
};

/*
 * Reads scanned JSON, a string or an array, into a zeroed `list`. Lines are numbered through all
 * elements. The language is one that has an installer.
 */
void dependencies_parse(struct dependencies *list, const struct language *language,
                        struct span json);

/* Appends the lines as a JSON array. Equal lists give equal text. */
void dependencies_write(struct buffer *out, const struct dependencies *list);

void dependencies_free(struct dependencies *list);

#define AUTO_DEPENDENCIES __attribute__((cleanup(dependencies_free)))

#endif
