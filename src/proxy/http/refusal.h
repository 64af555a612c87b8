/* Why a request was not served, as the code and the error log are told. */

#ifndef MINIAPP_PROXY_HTTP_REFUSAL_H
#define MINIAPP_PROXY_HTTP_REFUSAL_H

#include <stdbool.h>

enum {
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_BAD_GATEWAY = 502,
    STATUS_GATEWAY_TIMEOUT = 504,
};

/* All zeroes is none. */
struct refusal {
    int status;
    char sentence[512];
    char advice[128];       /* for the log alone */
    bool is_registry_fault; /* which a build is to report */
};

/* Returns false. */
bool refuse(struct refusal *refusal, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Logs it, and sends it as a response. */
void refusal_send(const struct refusal *refusal, int client);

#endif
