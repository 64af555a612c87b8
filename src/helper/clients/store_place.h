/* Where the store lies. */

#ifndef MINIAPP_HELPER_CLIENTS_STORE_PLACE_H
#define MINIAPP_HELPER_CLIENTS_STORE_PLACE_H

#include <jansson.h>

/*
 * nginx knows only a service's socket, and so names a default store beside it. Under /run, that
 * would be lost at the next start, so it is made in the state folder instead.
 */
void store_place_avoid(const char *socket_path);

/* A new reference to the store to use when nginx names this one, which may be NULL. */
json_t *store_place(json_t *named);

#endif
