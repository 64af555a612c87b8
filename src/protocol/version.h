#ifndef MINIAPP_PROTOCOL_VERSION_H
#define MINIAPP_PROTOCOL_VERSION_H

/* The release. Whether a module and a helper fit together is up to PROTOCOL_VERSION. */
#define MINIAPP_VERSION "0.1.0"

#endif
