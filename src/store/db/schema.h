/* The store's tables, and their version. */

#ifndef MINIAPP_STORE_DB_SCHEMA_H
#define MINIAPP_STORE_DB_SCHEMA_H

#include <stdbool.h>

/*
 * A column that a host application may give any type, as text that is never NULL. Queries spell it
 * as the indexes do, so a change here takes a migration.
 */
#define KEY(column) "COALESCE(CAST(" column " AS TEXT), '')"

/* Connects, and brings the tables to this release's version. db_error() says why it could not. */
bool store_open(void);

/* In a transaction. Makes a table unless it is there. */
bool store_add_table(const char *name, const char *columns);

#endif
