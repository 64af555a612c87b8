/* UTF-8 as RFC 3629 has it: no overlong forms, no surrogates, nothing above U+10FFFF. */

#ifndef MINIAPP_BASE_UTF8_H
#define MINIAPP_BASE_UTF8_H

#include "base/buffer.h"

bool utf8_valid(struct span text);

/* `text` without a last character that is begun but not finished. */
struct span utf8_whole(struct span text);

/* Appends `text`, with U+FFFD for each maximal invalid sequence. */
void utf8_add_repaired(struct buffer *out, struct span text);

/* `text` without a leading byte order mark. */
struct span utf8_skip_bom(struct span text);

#endif
