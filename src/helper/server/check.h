/* miniappd --check: what this host lacks, and how to mend it. */

#ifndef MINIAPP_HELPER_SERVER_CHECK_H
#define MINIAPP_HELPER_SERVER_CHECK_H

/* Prints a line for each finding, and returns the exit status: 1 if no jail can be built. */
int check_host(void);

#endif
