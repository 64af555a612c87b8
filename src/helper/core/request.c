#include "helper/core/request.h"

#include "base/file.h"

#include <fcntl.h>

void
request_init(struct request *request)
{
    *request = (struct request){.body_file = -1};
}

void
request_move(struct request *to, struct request *from)
{
    *to = *from;
    request_init(from);
}

void
request_clear(struct request *request)
{
    if (request->body_file >= 0)
        file_unmap(&request->body);
    fd_close(&request->body_file);
    buffer_free(&request->body_bytes);
    buffer_free(&request->code);
    spec_free(&request->spec);
    policy_put(request->policy);
    request_init(request);
}

static bool
add_body(struct request *request, struct frame *frame)
{
    if (request->body.size > 0 || request->body_file >= 0)
        return false;

    if (frame->fd_count == 0) {
        request->body_bytes = buffer_take(&frame->payload);
        request->body = buffer_span(&request->body_bytes);
        return true;
    }
    request->body_file = fd_take(&frame->fds[0]);
    return file_map(request->body_file, &request->body);
}

static bool
add_spec(struct request *request, struct span text)
{
    struct job_spec *spec = &request->spec;

    return spec_decode(spec, text) && spec->language && json_is_array(spec->tools) &&
           json_is_object(spec->env) && spec->mounts.count == request->policy->mounts.count &&
           (request->runtime = policy_runtime(request->policy, spec->language));
}

bool
request_add(struct request *request, struct frame *frame)
{
    /* The policy comes first, and once. */
    if ((frame->type == FRAME_POLICY) != !request->policy)
        return false;

    switch (frame->type) {
    case FRAME_POLICY:
        request->policy = policy_get(buffer_span(&frame->payload));
        return request->policy != NULL;

    case FRAME_BODY:
        return add_body(request, frame);

    case FRAME_CODE:
        buffer_free(&request->code);
        request->code = buffer_take(&frame->payload);
        return true;

    case FRAME_JOB:
        return add_spec(request, buffer_span(&frame->payload));

    default:
        return false;
    }
}

int
request_open_body(const struct request *request)
{
    return request->body_file >= 0 ? fcntl(request->body_file, F_DUPFD_CLOEXEC, 0)
                                   : file_in_memory(request->body);
}

const json_t *
request_tool(const struct request *request, const char *name)
{
    size_t index;
    const json_t *allowed;

    json_array_foreach (request->spec.tools, index, allowed) {
        if (json_is_string(allowed) && strcmp(json_string_value(allowed), name) == 0)
            return policy_tool(request->policy, name);
    }
    return NULL;
}
