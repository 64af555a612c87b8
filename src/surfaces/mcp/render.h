/* A run's reply as the result of an MCP tool call. */

#ifndef MINIAPP_SURFACES_MCP_RENDER_H
#define MINIAPP_SURFACES_MCP_RENDER_H

#include "helper/core/request.h"

bool mcp_is_wanted(const struct request *request);

/* Whether a model is shown such an artifact. */
bool mcp_shows(struct span media_type, uint64_t size);

/* Appends the members `content`, `structuredContent` and `isError`, without
 * braces around them. */
void mcp_render(struct span reply, struct buffer *out);

#endif
