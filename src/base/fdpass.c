#include "base/fdpass.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Credentials arrive too if the socket has SO_PASSCRED. */
union control {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(FDPASS_MAX * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

ssize_t
fdpass_send(int socket, const struct iovec *pieces, size_t piece_count, const int *fds,
            size_t fd_count)
{
    struct msghdr message = {.msg_iov = (struct iovec *)pieces, .msg_iovlen = piece_count};
    union control control = {.bytes = {0}};
    ssize_t sent;

    if (fd_count > FDPASS_MAX) {
        errno = EINVAL;
        return -1;
    }
    if (fd_count > 0) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));

        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        rights->cmsg_level = SOL_SOCKET;
        rights->cmsg_type = SCM_RIGHTS;
        rights->cmsg_len = CMSG_LEN(fd_count * sizeof(int));
        memcpy(CMSG_DATA(rights), fds, fd_count * sizeof(int));
    }

    do {
        sent = sendmsg(socket, &message, MSG_NOSIGNAL);
    } while (sent < 0 && errno == EINTR);
    return sent;
}

static struct cmsghdr *
find_rights(struct msghdr *message)
{
    struct cmsghdr *part = CMSG_FIRSTHDR(message);

    while (part && (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS))
        part = CMSG_NXTHDR(message, part);
    return part;
}

/* Takes all of the descriptors, or closes them all. */
static bool
take_fds(struct msghdr *message, int *fds, size_t room, size_t *fd_count)
{
    struct cmsghdr *rights = find_rights(message);
    size_t count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    bool fit = count <= room && !(message->msg_flags & MSG_CTRUNC);

    for (size_t i = 0; i < count; i++) {
        int fd;

        memcpy(&fd, CMSG_DATA(rights) + i * sizeof(fd), sizeof(fd));
        if (fit)
            fds[i] = fd;
        else
            close(fd);
    }
    *fd_count = fit ? count : 0;
    return fit;
}

ssize_t
fdpass_receive(int socket, void *data, size_t size, int *fds, size_t *fd_count)
{
    union control control;
    struct iovec piece = {data, size};
    struct msghdr message = {
        .msg_iov = &piece,
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof(control),
    };
    size_t room = *fd_count;
    ssize_t received;

    *fd_count = 0;
    do {
        received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    } while (received < 0 && errno == EINTR);

    if (received >= 0 && !take_fds(&message, fds, room, fd_count)) {
        errno = EMSGSIZE;
        return -1;
    }
    return received;
}
