/* Puts a newer configuration into effect. */

#ifndef MINIAPP_HELPER_SERVER_RELOAD_H
#define MINIAPP_HELPER_SERVER_RELOAD_H

#include "base/span.h"

/* Takes the payload of FRAME_HELLO. False if it is malformed. */
bool reload_apply(struct span hello);

#endif
