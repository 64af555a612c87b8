/* Opens the folders of the host that nginx names, within the mount roots. */

#ifndef MINIAPP_HELPER_FILES_HOST_FOLDER_H
#define MINIAPP_HELPER_FILES_HOST_FOLDER_H

#include "protocol/spec.h"

/* These return an O_PATH descriptor, or -1 with errno. The second makes what is missing. */
int host_folder_open(const struct host_folder *folder);
int host_folder_make(const struct host_folder *folder);

#endif
