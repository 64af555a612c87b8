#include "helper/run/result.h"

#include "helper/core/subtask.h"

#include <signal.h>

/* Rows that share no key make a table whose text grows with the square of their number. */
#define SMALL_TABLE ((size_t)4096)

const char *
stream_name(size_t stream)
{
    return stream == STREAM_OUT ? "stdout" : "stderr";
}

void
add_signal_name(struct buffer *out, int number)
{
    if (sigabbrev_np(number))
        buffer_printf(out, "SIG%s", sigabbrev_np(number));
    else
        buffer_printf(out, "SIGRTMIN%+d", number - SIGRTMIN);
}

const char *
limit_name(enum limit limit)
{
    static const char *const names[] = {
        [LIMIT_TIME] = "time", [LIMIT_CPU] = "cpu", [LIMIT_MEMORY] = "memory"};

    return names[limit];
}

bool
result_is_large(const struct result *result, const struct request *request)
{
    size_t size = result->value.text.size + result->index.size +
                  result->streams[STREAM_OUT].text.size + result->streams[STREAM_ERR].text.size;

    return size > (request->spec.format == TABLE_JSON ? SUBTASK_WORTHWHILE : SMALL_TABLE);
}

void
result_free(struct result *result)
{
    buffer_free(&result->error);
    buffer_free(&result->value.text);
    buffer_free(&result->table_note);
    buffer_free(&result->index);
    buffer_free(&result->exception);
    buffer_free(&result->traceback);
    outputs_free(&result->artifacts);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        buffer_free(&result->streams[i].text);
}
