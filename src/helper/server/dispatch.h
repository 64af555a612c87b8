/* Reads the workers' frames, and starts what each asks for. */

#ifndef MINIAPP_HELPER_SERVER_DISPATCH_H
#define MINIAPP_HELPER_SERVER_DISPATCH_H

/* Takes over a worker's connection. `on_deserted` is called when the last worker has gone. */
void dispatch_open(int fd, void (*on_deserted)(void));

#endif
