#include "protocol/tool.h"

#define TOOL(name, server, handler, description, ...) {name, description, #__VA_ARGS__, server},

const struct builtin_tool builtin_tools[] = {
#include "protocol/tools.def"
    {0},
};

const struct builtin_tool *
builtin_tool_find(struct span name)
{
    for (const struct builtin_tool *tool = builtin_tools; tool->name; tool++) {
        if (span_is(name, tool->name))
            return tool;
    }
    return NULL;
}
