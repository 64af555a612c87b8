/* What the helper gathers for a jail's init to add: the caller's folders, files and stdin. */

#ifndef MINIAPP_HELPER_JAIL_PROVISION_H
#define MINIAPP_HELPER_JAIL_PROVISION_H

#include "helper/core/request.h"
#include "helper/jail/folders.h"
#include "helper/jail/jail.h"
#include "protocol/provision.h"

/* All zeroes is an empty one. */
struct provision {
    json_t *mounts;
    bool has_samples;
    int samples;
    struct buffer identity; /* equal for two calls that would get the same folders */
    size_t fd_count;
    int fds[FRAME_MAX_FDS];
    bool writable[FRAME_MAX_FDS];
};

/* Takes the mounts and the samples. Returns 0, or a status to refuse with and its `sentence`. */
unsigned provision_add_folders(struct provision *provision, const struct request *request,
                               struct folders *folders, struct buffer *sentence);

bool provision_add_image(struct provision *provision, const struct image *image);

/* False if this jail lacks nothing, and init need not be asked. */
bool provision_prepare(struct provision *provision, const struct request *request,
                       const struct jail *jail);

/* Init answers with FRAME_PROVISIONED. */
bool provision_send(struct provision *provision, const struct request *request, struct jail *jail);

void provision_clear(struct provision *provision);

#endif
