/* Small steps through text that people typed or pasted. */

#ifndef MINIAPP_STORE_SANDBOXES_TEXT_H
#define MINIAPP_STORE_SANDBOXES_TEXT_H

#include "base/span.h"

#include <regex.h>

/* Without the white space at its ends, Unicode's included, and without byte order marks there. */
struct span text_trim(struct span text);

/* Skips spaces and tabs, then takes `word` if it is next. */
bool text_take(const char **rest, const char *word);

/* Skips spaces and tabs, then takes as many of `characters` as there are. */
struct span text_take_all(const char **rest, const char *characters);

#define TEXT_ALPHANUMERIC "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* An extended regular expression that ignores letter case, compiled at its first use. */
struct pattern {
    const char *source;
    bool is_compiled;
    regex_t compiled;
};

/* False for text of over 255 bytes. */
bool text_matches(struct span text, struct pattern *pattern);

#endif
