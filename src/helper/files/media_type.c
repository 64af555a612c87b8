#include "helper/files/media_type.h"

#include "base/span.h"

#include <strings.h>

/* The build takes these rows from src/web/miniapp/media-types.js. */
static const char *const types[][2] = {
#include "media_types.inc"
};

const char *
media_type_of(const char *name)
{
    const char *dot = strrchr(name, '.');

    for (size_t i = 0; dot && i < COUNT_OF(types); i++) {
        if (strcasecmp(dot + 1, types[i][0]) == 0)
            return types[i][1];
    }
    return "application/octet-stream";
}
