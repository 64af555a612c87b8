#ifndef MINIAPP_GUEST_TEMPLATE_H
#define MINIAPP_GUEST_TEMPLATE_H

/* Returns only in a new, sealed guest: 1 if it has time to warm up a job, else 0. */
__attribute__((visibility("default"))) int miniapp_template_serve(void);

#endif
