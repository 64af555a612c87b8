#include "protocol/file_name.h"

#include <stdint.h>

/* Browsers on Windows send paths such as C:\fakepath\a.csv. */
static struct span
last_segment(struct span path)
{
    size_t start = path.size;

    while (start > 0 && path.data[start - 1] != '/' && path.data[start - 1] != '\\')
        start--;
    return span_after(path, start);
}

/* The size of the C0, DEL or C1 character that starts `text`, else 0. */
static size_t
control_size(struct span text)
{
    uint8_t first = (uint8_t)text.data[0];

    if (first < 0x20 || first == 0x7F)
        return 1;
    return first == 0xC2 && text.size > 1 && (uint8_t)text.data[1] < 0xA0 ? 2 : 0;
}

const char *
file_name_clean(struct span given, char name[FILE_NAME_MAX + 1])
{
    size_t size = 0;

    for (struct span rest = last_segment(given); rest.size > 0;) {
        size_t dropped = control_size(rest);

        if (dropped == 0 && size == FILE_NAME_MAX)
            return "has a name that is longer than 255 bytes";
        if (dropped == 0)
            name[size++] = rest.data[0];
        rest = span_after(rest, dropped > 0 ? dropped : 1);
    }
    name[size] = '\0';

    if (size == 0)
        return "has an empty name, apart from folders and control characters";
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return "cannot be named \".\" or \"..\"";
    return NULL;
}
