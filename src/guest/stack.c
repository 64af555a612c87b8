#include "guest/stack.h"

#include <pthread.h>
#include <sys/resource.h>

/* A million calls fit, and endless recursion is still an error under the default memory limit. */
#define MAX_SIZE ((size_t)256 << 20)

/* For the kernel's guard gap, and for code that runs past an interpreter's own check. */
#define MARGIN ((size_t)2 << 20)

struct stack
stack_enlarge(void)
{
    struct rlimit limit;
    pthread_attr_t attributes;
    void *bottom = NULL;
    size_t room = 0;

    if (getrlimit(RLIMIT_STACK, &limit) < 0)
        return (struct stack){0};
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_STACK, &limit) < 0 || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return (struct stack){0};

    /* The libraries were placed for the old limit. This is the room down to the first of them. */
    pthread_attr_getstack(&attributes, &bottom, &room);
    pthread_attr_destroy(&attributes);

    size_t size = room > 2 * MARGIN ? room - MARGIN : 0;
    return (struct stack){(uintptr_t)bottom + room, size < MAX_SIZE ? size : MAX_SIZE};
}
