#include "helper/run/result.h"

#include "helper/core/subtask.h"

/* Rows that share no key make a table whose text grows with the square of their number. */
#define SMALL_TABLE ((size_t)4096)

const char *
stream_name(size_t stream)
{
    return stream == STREAM_OUT ? "stdout" : "stderr";
}

bool
result_is_large(const struct result *result, const struct request *request)
{
    size_t size = result->value.text.size + result->streams[STREAM_OUT].text.size +
                  result->streams[STREAM_ERR].text.size;

    return size > (request->spec.format == TABLE_JSON ? SUBTASK_WORTHWHILE : SMALL_TABLE);
}

void
result_free(struct result *result)
{
    buffer_free(&result->error);
    buffer_free(&result->value.text);
    buffer_free(&result->table_note);
    outputs_free(&result->artifacts);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        buffer_free(&result->streams[i].text);
}
