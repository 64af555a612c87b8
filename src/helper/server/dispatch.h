/* Reads the workers' frames, and starts what each asks for. */

#ifndef MINIAPP_HELPER_SERVER_DISPATCH_H
#define MINIAPP_HELPER_SERVER_DISPATCH_H

/* Takes over a worker's connection. `on_deserted` follows the end of the last control connection.
 */
void dispatch_open(int fd, void (*on_deserted)(void));

#endif
