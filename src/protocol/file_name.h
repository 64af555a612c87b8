/* The name that a given file gets in /tmp/inputs. */

#ifndef MINIAPP_PROTOCOL_FILE_NAME_H
#define MINIAPP_PROTOCOL_FILE_NAME_H

#include "base/span.h"

#define FILE_NAME_MAX 255

/*
 * Writes `given`, which is UTF-8, without its folders and control characters.
 * Returns NULL, or else why that is no name, in words that follow "The file".
 */
const char *file_name_clean(struct span given, char name[FILE_NAME_MAX + 1]);

#endif
