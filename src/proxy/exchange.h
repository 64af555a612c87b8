#ifndef MINIAPP_PROXY_EXCHANGE_H
#define MINIAPP_PROXY_EXCHANGE_H

#include "proxy/http/guard.h"
#include "proxy/registry/translation.h"

/*
 * Serves the one request or tunnel of a connection from the jail. The caller closes it.
 * `registry` is NULL but for a build that has credentials.
 */
void exchange_serve(int client, struct allowlist allowlist, const struct registry *registry);

#endif
