/* What the helper gathers for a jail's init to add: the caller's folders, files and stdin. */

#ifndef MINIAPP_HELPER_JAIL_PROVISION_H
#define MINIAPP_HELPER_JAIL_PROVISION_H

#include "helper/jail/jail.h"
#include "helper/core/request.h"

/* All zeroes is an empty one. */
struct delivery {
    json_t *mounts;
    bool has_samples;
    int samples;
    struct buffer identity; /* equal for two calls that would get the same folders */
    size_t fd_count;
    int fds[FRAME_MAX_FDS];
    bool writable[FRAME_MAX_FDS];
};

/* False, with a sentence for the client, if a folder cannot be mounted. */
bool delivery_open_mounts(struct delivery *delivery, const struct request *request,
                          struct buffer *refusal);

bool delivery_add_build(struct delivery *delivery, const struct build *build);

/* Opens what else this cell lacks. False if that is nothing, and init need not be asked. */
bool delivery_prepare(struct delivery *delivery, const struct request *request,
                      const struct cell *cell);

/* Init answers with FRAME_FURNISHED. */
bool delivery_send(struct delivery *delivery, const struct request *request, struct cell *cell);

void delivery_clear(struct delivery *delivery);

#endif
