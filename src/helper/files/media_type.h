#ifndef MINIAPP_HELPER_FILES_MEDIA_TYPE_H
#define MINIAPP_HELPER_FILES_MEDIA_TYPE_H

/* By the extension, in any letter case. */
const char *media_type_of(const char *name);

#endif
