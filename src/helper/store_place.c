#include "helper/store_place.h"

#include "base/file.h"
#include "helper/host.h"

#include <libgen.h>
#include <unistd.h>

#define SQLITE     "sqlite:"
#define STORE_FILE "store.sqlite"

static json_t *fleeting;

void
store_place_avoid(const char *socket_path)
{
    AUTO_BUFFER struct buffer path = {0};

    if (!path_within(socket_path, "/run") && !path_within(socket_path, "/var/run"))
        return;

    /* One that is there already may be in use. */
    buffer_printf(&path, "%s/" STORE_FILE, dirname(strdupa(socket_path)));
    if (access(buffer_string(&path), F_OK) < 0)
        fleeting = json_sprintf(SQLITE "%s", buffer_string(&path));
}

json_t *
store_place(json_t *named)
{
    return json_equal(named, fleeting) ? json_sprintf(SQLITE "%s/" STORE_FILE, host.state_path)
                                       : json_incref(named);
}
