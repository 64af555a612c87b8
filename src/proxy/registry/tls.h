/* TLS towards a registry, verified against the system's certificate authorities. */

#ifndef MINIAPP_PROXY_REGISTRY_TLS_H
#define MINIAPP_PROXY_REGISTRY_TLS_H

#include "protocol/network_rule.h"
#include "proxy/http/refusal.h"

#include <openssl/ssl.h>

/* Once, before any thread starts. */
bool tls_prepare(void);

/* Shakes hands on a blocking socket, which stays the caller's. NULL with a refusal. */
SSL *tls_connect(int fd, const struct destination *destination, struct refusal *refusal);

#endif
