#include "store/tools.h"

#include "protocol/jail.h"

#define ROW_SERVED_BY_MODULE(name, handler)
#define ROW_SERVED_IN_JAIL(name, handler)
#define ROW_SERVED_BY_STORE(name, handler) {name, handler},
#define TOOL(name, server, handler, ...)   ROW_##server(name, handler)

static const struct tool_handler handlers[] = {
#include "protocol/tools.def"
    {0},
};

bool
store_tool_run(struct span name, struct span arguments, struct buffer *answer)
{
    struct tool_call call = {.arguments = arguments, .answer = answer, .helper = INHERITED_FD};

    return tool_call_run(&call, handlers, name);
}
