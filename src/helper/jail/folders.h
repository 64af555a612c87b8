/*
 * The folders of the host that a job names. Where their file system could hang, a subtask opens
 * them, so that only this job waits.
 */

#ifndef MINIAPP_HELPER_JAIL_FOLDERS_H
#define MINIAPP_HELPER_JAIL_FOLDERS_H

#include "helper/core/request.h"
#include "helper/core/subtask.h"

struct folder {
    int fd;
    int cause; /* an errno, if `fd` is -1; 0 if the job names no such folder */
    uint64_t device;
    uint64_t inode;
};

/* All zeroes is an empty one. */
struct folders {
    const struct request *request;
    struct folder *items; /* the samples, the policy's mounts, and the folder for artifacts */
    size_t count;

    void (*on_opened)(struct folders *folders);
    struct subtask subtask;
    struct timer deadline;
    int socket;
};

/* True if that is done. Else on_opened follows; what took too long then has ETIMEDOUT. */
bool folders_open(struct folders *folders, const struct request *request,
                  void (*on_opened)(struct folders *folders));

void folders_clear(struct folders *folders);

static inline struct folder *
folders_samples(const struct folders *folders)
{
    return folders->items;
}

static inline struct folder *
folders_mounts(const struct folders *folders)
{
    return folders->items + 1;
}

/* It is made if it is missing, and is writable. */
static inline struct folder *
folders_artifacts(const struct folders *folders)
{
    return folders->items + folders->count - 1;
}

#endif
