#ifndef MINIAPP_GUEST_STACK_H
#define MINIAPP_GUEST_STACK_H

#include <stdint.h>

struct stack {
    uintptr_t top;
    uintptr_t size; /* that an interpreter may use */
};

/* Lets the main thread's stack grow, for deep recursion. The size is 0 if there is no room. */
struct stack stack_enlarge(void);

#endif
