/* What the proxy does to its TCP sockets, on either side. They all block. */

#ifndef MINIAPP_PROXY_HTTP_SOCKET_H
#define MINIAPP_PROXY_HTTP_SOCKET_H

#include "base/buffer.h"

#include <sys/types.h>

/* Bounds its buffers, which no jail is charged for, and the wait to connect or to write. */
bool socket_prepare(int fd, int seconds);

/* Adds one piece to `input`, and returns as read(2) does. Waits until `deadline` at the most. */
ssize_t socket_read(int fd, struct buffer *input, time_t deadline);
time_t deadline_in(int seconds);

/* Ends the output and drops the input, since closing on unread input would void the output. */
void socket_linger(int fd);

/* Resets the connection, so that a broken stream does not pass for a whole one. */
void socket_abort(int fd);

#endif
