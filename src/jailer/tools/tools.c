#include "jailer/tools/tools.h"

#define ROW_SERVED_BY_MODULE(name, handler)
#define ROW_SERVED_IN_JAIL(name, handler) {name, handler},
#define ROW_SERVED_BY_STORE(name, handler)
#define TOOL(name, server, handler, ...) ROW_##server(name, handler)

static const struct tool_handler handlers[] = {
#include "protocol/tools.def"
    {0},
};

static int helper = -1;

void
jail_tools_watch(int socket)
{
    helper = socket;
}

bool
jail_tool_run(struct span name, struct span arguments, struct buffer *answer)
{
    struct tool_call call = {.arguments = arguments, .answer = answer, .helper = helper};

    return tool_call_run(&call, handlers, name);
}
