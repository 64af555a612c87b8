/* Passes a caller's operation on to the catalogue of sandboxes. */

#ifndef MINIAPP_HELPER_SERVER_MANAGE_H
#define MINIAPP_HELPER_SERVER_MANAGE_H

#include "helper/core/connection.h"

/* Answers FRAME_SANDBOXES. False if it is malformed. */
bool manage_sandboxes(struct connection *connection, struct buffer *text);

#endif
