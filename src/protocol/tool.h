/* The built-in tools, as tools.def describes them. */

#ifndef MINIAPP_PROTOCOL_TOOL_H
#define MINIAPP_PROTOCOL_TOOL_H

#include "base/span.h"

/* The process that answers a call, once the module has allowed it. */
enum tool_server {
    SERVED_BY_MODULE,
    SERVED_IN_JAIL,
    SERVED_BY_STORE,
};

struct builtin_tool {
    const char *name;
    const char *description;
    const char *schema; /* JSON text; the order of its properties is that of the arguments */
    enum tool_server server;
};

/* Ends with a row whose name is NULL. */
extern const struct builtin_tool builtin_tools[];

const struct builtin_tool *builtin_tool_find(struct span name);

#endif
