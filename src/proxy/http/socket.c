#include "proxy/http/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <time.h>

#define PIECE_SIZE     ((size_t)64 * 1024)
#define LINGER_SECONDS 5

bool
socket_prepare(int fd, int seconds)
{
    const struct timeval patience = {seconds};
    const int buffer_size = 256 * 1024;
    const int on = 1;

    return setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_size, sizeof buffer_size) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer_size, sizeof buffer_size) == 0 &&
           setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0;
}

time_t
deadline_in(int seconds)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + seconds;
}

ssize_t
socket_read(int fd, struct buffer *input, time_t deadline)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    time_t seconds = deadline - deadline_in(0);
    char *room = buffer_reserve(input, PIECE_SIZE);

    if (!room || seconds <= 0 || poll(&wanted, 1, (int)seconds * 1000) <= 0)
        return -1;

    ssize_t size = recv(fd, room, PIECE_SIZE, MSG_DONTWAIT);
    if (size > 0)
        input->size += (size_t)size;
    return size;
}

void
socket_linger(int fd)
{
    AUTO_BUFFER struct buffer dropped = {0};
    time_t deadline = deadline_in(LINGER_SECONDS);

    shutdown(fd, SHUT_WR);
    while (socket_read(fd, &dropped, deadline) > 0)
        dropped.size = 0;
}

void
socket_abort(int fd)
{
    const struct sockaddr nobody = {.sa_family = AF_UNSPEC};

    /* The seccomp seal voids the usual way, SO_LINGER. */
    if (connect(fd, &nobody, sizeof nobody) < 0)
        shutdown(fd, SHUT_RDWR);
}
