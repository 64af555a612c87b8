/* Opens a SQLite store whose folder must lie in the state folder or a mount root. */

#ifndef MINIAPP_STORE_DB_SQLITE_FILE_H
#define MINIAPP_STORE_DB_SQLITE_FILE_H

/*
 * The name by which to open `file`, good until the next call; NULL with errno if it is refused.
 * `*vfs` is for sqlite3_open_v2().
 */
const char *sqlite_file_pin(const char *file, const char **vfs);

#endif
