#include "helper/clients/store_place.h"

#include "base/file.h"
#include "helper/core/host.h"
#include "helper/core/log.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#define SQLITE     "sqlite:"
#define STORE_FILE "store.sqlite"

static char fleeting[PATH_MAX]; /* the socket's folder, if that is under /run */

/* Without links, since /var/run is one. */
static bool
real_folder_of(const char *path, char folder[PATH_MAX])
{
    return strlen(path) < PATH_MAX && realpath(dirname(strdupa(path)), folder);
}

void
store_place_avoid(const char *socket_path)
{
    if (!real_folder_of(socket_path, fleeting) || !path_within(fleeting, "/run"))
        fleeting[0] = '\0';
}

static bool
is_fleeting(const char *path)
{
    char folder[PATH_MAX];

    return real_folder_of(path, folder) && strcmp(folder, fleeting) == 0 &&
           strcmp(basename(strdupa(path)), STORE_FILE) == 0;
}

json_t *
store_place(json_t *named)
{
    const char *text = json_string_value(named);

    if (!text || strncmp(text, SQLITE, strlen(SQLITE)) != 0 || !is_fleeting(text + strlen(SQLITE)))
        return json_incref(named);

    /* One that is there already may be in use. */
    if (access(text + strlen(SQLITE), F_OK) < 0)
        return json_sprintf(SQLITE "%s/" STORE_FILE, host.state_path);

    log_line(LEVEL_ERROR,
             "%s/" STORE_FILE " will not outlast a reboot; stop the service and move it to %s",
             fleeting, host.state_path);
    return json_incref(named);
}
