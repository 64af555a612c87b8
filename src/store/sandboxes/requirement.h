/* One line of a dependency list: a package of the registry, and nothing else that pip or npm take.
 */

#ifndef MINIAPP_STORE_SANDBOXES_REQUIREMENT_H
#define MINIAPP_STORE_SANDBOXES_REQUIREMENT_H

#include "base/buffer.h"
#include "protocol/language.h"

/*
 * Appends the normal form of a trimmed line of printable ASCII and returns NULL, or returns a
 * sentence that says what is wrong. The language is one that has an installer.
 */
const char *requirement_normalise(struct buffer *out, const struct language *language,
                                  const char *line);

/* The grammars, which do the same but know only their own faults. */
const char *requirement_for_pip(struct buffer *out, const char *line);
const char *requirement_for_npm(struct buffer *out, const char *line);

#endif
