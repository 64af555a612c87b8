/* The files that a call wrote, as its reply gives them: with their bytes, or saved under a URL. */

#ifndef MINIAPP_HELPER_FILES_ARTIFACTS_H
#define MINIAPP_HELPER_FILES_ARTIFACTS_H

#include "helper/core/request.h"
#include "helper/jail/jail.h"

struct artifacts {
    const struct request *request;
    int dir; /* the folder of miniapp_artifacts, or -1 */

    int tmp;           /* the jail's own, or -1 if there is nothing to collect */
    uint64_t since_ns; /* what changed up to here belongs to earlier calls */
    uint64_t until_ns; /* and up to here to no later one */
    uint64_t expiry_ms;
};

void artifacts_init(struct artifacts *artifacts, const struct request *request);

/* Before the code runs. False, with errno set and a line in the log, if none could be saved. */
bool artifacts_open_dir(struct artifacts *artifacts);

/* After the run. If there may be any, they must be rendered in a subtask. */
bool artifacts_detect(struct artifacts *artifacts, struct jail *jail);

/* Appends the JSON array. False if something was left out. */
bool artifacts_render(const struct artifacts *artifacts, struct buffer *reply);

/* `is_settled` unless the subtask that rendered them was cut short. */
void artifacts_clear(struct artifacts *artifacts, bool is_settled);

#endif
