/* The helper's socket, and how long the helper lives. */

#ifndef MINIAPP_HELPER_SERVER_SERVER_H
#define MINIAPP_HELPER_SERVER_SERVER_H

#include <stdbool.h>

/* `socket_path` may be NULL. A service stays when nginx is gone. */
_Noreturn void server_run(const char *socket_path, bool is_service);

#endif
