/* A host folder, as the module names one. */

#ifndef MINIAPP_HELPER_FILES_HOST_FOLDER_H
#define MINIAPP_HELPER_FILES_HOST_FOLDER_H

#include <jansson.h>
#include <stdbool.h>

struct host_folder {
    const char *base;    /* the operator's part, which may hold links */
    const char *beneath; /* what a client had a say in, which may not */
};

/* From {"base", "beneath"}, which must outlive it. */
bool host_folder_read(struct host_folder *folder, const json_t *description);

/* These return an O_PATH descriptor, or -1, also outside the mount roots. The second makes what is
 * missing. */
int host_folder_open(const struct host_folder *folder);
int host_folder_make(const struct host_folder *folder);

#endif
