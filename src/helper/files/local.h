/* Tells the folders that open at once from those that wait for a network or a daemon. */

#ifndef MINIAPP_HELPER_FILES_LOCAL_H
#define MINIAPP_HELPER_FILES_LOCAL_H

#include "protocol/spec.h"

/* Never waits. False also if it cannot be told without waiting. A missing folder may be local. */
bool folder_is_local(const struct host_folder *folder);

#endif
