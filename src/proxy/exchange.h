#ifndef MINIAPP_PROXY_EXCHANGE_H
#define MINIAPP_PROXY_EXCHANGE_H

#include "proxy/guard.h"

/* Serves the one request or tunnel of a connection from the jail. The caller closes it. */
void exchange_serve(int client, struct allowlist allowlist);

#endif
