#ifndef MINIAPP_BASE_SHELL_WORD_H
#define MINIAPP_BASE_SHELL_WORD_H

#include "base/buffer.h"

/* Appends `text` as one word of a shell's command. */
void shell_add_quoted(struct buffer *commands, struct span text);

#endif
