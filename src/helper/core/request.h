/* A job as the module sent it, put together from its frames. */

#ifndef MINIAPP_HELPER_CORE_REQUEST_H
#define MINIAPP_HELPER_CORE_REQUEST_H

#include "helper/core/policy.h"
#include "protocol/channel.h"
#include "json/table.h"

struct request {
    struct policy *policy;
    struct buffer code;

    struct span body; /* of one of the next two */
    struct buffer body_bytes;
    int body_file;

    /* From FRAME_RUN. */
    json_t *run;
    const char *user;
    const struct policy_runtime *runtime;
    json_int_t time_ms;
    const json_t *tools;
    const char *session; /* its name, or NULL */
    enum table_format format;
    const json_t *files; /* NULL if none are given */
};

void request_init(struct request *request);

/* Leaves `from` empty. */
void request_move(struct request *to, struct request *from);
void request_clear(struct request *request);

/* False if the frame is malformed or out of order. */
bool request_add(struct request *request, struct frame *frame);

/* The part of the body that a member of FRAME_RUN points at. */
struct span request_slice(const struct request *request, const char *member);

/* A new descriptor of a file that holds the body, or -1. */
int request_open_body(const struct request *request);

/* The tool's entry in the policy, if this request may call it. */
const json_t *request_tool(const struct request *request, const char *name);

#endif
