/* Makes a value out of the start of a JSON text that was cut at an arbitrary byte. */

#ifndef MINIAPP_JSON_MEND_H
#define MINIAPP_JSON_MEND_H

#include "base/buffer.h"

/*
 * A string keeps its whole characters, and an array of objects its whole rows. Anything else,
 * garbage included, becomes `null`. What is appended is always valid JSON.
 */
void jtext_add_mended(struct buffer *out, struct span start);

#endif
