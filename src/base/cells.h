/* Text as one cell of a table, written so that it stays text. */

#ifndef MINIAPP_BASE_CELLS_H
#define MINIAPP_BASE_CELLS_H

#include "base/buffer.h"

#define CSV_LINE_END "\r\n"

/* RFC 4180. What a spreadsheet would take for a formula gets a leading apostrophe. */
void csv_add_text(struct buffer *out, struct span text);

/* Escapes what would end the cell or its row, HTML, links and images. */
void markdown_add_text(struct buffer *out, struct span text);

#endif
