#ifndef MINIAPP_PROXY_HTTP_DIAL_H
#define MINIAPP_PROXY_HTTP_DIAL_H

#include "proxy/http/guard.h"
#include "proxy/http/refusal.h"

/* Resolves a listed name once, and connects to an address that the guard has passed. Or -1. */
int dial(struct allowlist allowlist, const struct destination *destination,
         struct refusal *refusal);

#endif
