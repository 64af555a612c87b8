/* A run's value, checked and in the forms that a reply gives it. */

#ifndef MINIAPP_HELPER_RUN_VALUE_H
#define MINIAPP_HELPER_RUN_VALUE_H

#include "helper/run/result.h"

struct value {
    struct buffer json;   /* valid, whatever the guest sent */
    struct buffer output; /* a JSON string: the value as text, or a table in the spec's format */
    bool is_cut;

    bool is_table;
    struct table table;
    struct buffer index; /* a JSON array of the rows' labels, or empty */
    uint64_t row_count;  /* before any cut */
};

/* Fills a value of all zeroes. False without memory. */
bool value_read(struct value *value, const struct result *result, const struct request *request);

void value_free(struct value *value);

#define AUTO_VALUE __attribute__((cleanup(value_free)))

#endif
